#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/access.hpp"
#include "runtime/io/address.hpp"

// The file that `config=` names. It may hold secrets, so no message quotes it.
namespace cleave::io::kafka {

/// One of librdkafka's settings.
struct Property {
  std::string name;
  std::string value;
  std::int64_t line = 0;
  /// For a worker: what the launcher found in the file that the value names.
  std::optional<std::string> contents{};
  void serialize(auto& archive) { archive(name, value, line, contents); }
};

/// None without the option. A worker has those that the launcher read. Throws a RunError for a file that cannot be
/// read, and a ProgramError for a line that is no setting.
std::vector<Property> properties_of(const Address& address);

/// What gives them to a worker, with the certificates and keys that they name.
std::optional<Access::Setting> properties_for_workers(const Address& address);

}  // namespace cleave::io::kafka
