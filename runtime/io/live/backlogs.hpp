#pragma once

#include <cstdint>
#include <map>

#include "runtime/io/source.hpp"

namespace cleave::io {

/// By sender: how many messages wait at a broker.
using Backlogs = std::map<std::uint64_t, std::uint64_t>;

/// A source that may know its backlogs, whether or not its splits are being taken.
class GaugedSource : public Source {
 public:
  /// Never waits.
  [[nodiscard]] virtual Backlogs backlogs() const = 0;
};

/// Empty if there is no source, or it has no broker.
inline Backlogs backlogs_of(const Source* source) {
  const auto* const gauged = dynamic_cast<const GaugedSource*>(source);
  return gauged != nullptr ? gauged->backlogs() : Backlogs();
}

}  // namespace cleave::io
