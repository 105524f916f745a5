#pragma once

#include <string>
#include <vector>

#include "runtime/io/address.hpp"

namespace cleave::io {

/// How an output is written, by its address.
struct OutputStyle {
  /// Throws a ProgramError for a bad option.
  OutputStyle(const Address& address, const std::vector<graph::Field>& fields);

  Format format;
  char separator;
  bool excel;
  std::string null;
  std::string header;  ///< With its line break, or empty.
};

}  // namespace cleave::io
