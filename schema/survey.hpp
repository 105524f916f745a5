#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/layout.hpp"
#include "schema/profile.hpp"

namespace cleave::schema {

struct Column {
  std::string label;  ///< As the file has it.
  std::string name;   ///< Empty if no field can name it.
  Profile profile;
  std::optional<graph::Type> fixed;  ///< The type, where the format leaves no choice.
  std::uint64_t objects = 0;         ///< The JSON objects that have this key.
  std::uint64_t last_object = 0;
};

/// What one pass over all the files at an address found.
struct Survey {
  std::string address;  ///< With the options that the files turned out to need.
  io::Layout layout;
  std::vector<Column> columns;
  std::vector<std::string> notes;                        ///< On the input as a whole.
  std::map<std::string, std::size_t, std::less<>> keys;  ///< The column of each JSON key.
  std::uint64_t objects = 0;

  void add_option(const std::string& name, const std::string& value);
};

/// Holds the start of a file, or one record, at a time.
Survey survey_files(const std::string& address);

}  // namespace cleave::schema
