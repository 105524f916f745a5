#include "runtime/io/connectors/kafka/config.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/system.hpp"
#include "runtime/io/text/lines.hpp"
#include "transport/wire.hpp"

namespace cleave::io::kafka {
namespace {

std::string access_name(const std::string& path) { return "kafka config " + path; }

std::string contents_of(const std::string& path, std::string_view named_by) {
  constexpr std::uint64_t max_bytes = std::uint64_t{8} << 20;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) fail_system(path, fmt::format("read this file, which `{}` names", named_by));
  std::string contents;
  read_pieces(file, path, 0, max_bytes, [&](std::string_view piece) { contents += piece; });
  return contents;
}

void unescape_line_breaks(std::string& text) {
  for (std::size_t at = text.find("\\n"); at != std::string::npos; at = text.find("\\n", at)) text.replace(at, 2, "\n");
}

std::vector<Property> read_properties(const std::string& path) {
  std::vector<Property> properties;
  std::istringstream lines(contents_of(path, "config="));
  std::string whole;
  for (std::int64_t number = 1; std::getline(lines, whole); ++number) {
    const std::string_view line = columns::trim_blanks(without_line_break(whole));
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      throw ProgramError(fmt::format("{}:{}: error: this line is no setting; write NAME=VALUE", path, number));
    }
    properties.push_back({std::string(columns::trim_blanks(line.substr(0, equals))),
                          std::string(columns::trim_blanks(line.substr(equals + 1))), number});
    if (properties.back().name.ends_with(".pem")) unescape_line_breaks(properties.back().value);
  }
  return properties;
}

}  // namespace

std::vector<Property> properties_of(const Address& address) {
  const std::optional<std::string> path = address.option("config");
  if (!path) return {};
  const std::optional<std::string> given = access_variable(access_name(*path));
  return given ? transport::decode<std::vector<Property>>(*given) : read_properties(*path);
}

std::optional<Access::Setting> properties_for_workers(const Address& address) {
  const std::optional<std::string> path = address.option("config");
  if (!path) return {};
  std::vector<Property> properties = read_properties(*path);
  for (Property& property : properties) {
    std::error_code ignored;
    const bool names_file = property.name.starts_with("ssl.") && property.name.ends_with(".location") &&
                            property.name != "ssl.engine.location";
    if (names_file && std::filesystem::is_regular_file(property.value, ignored)) {
      property.contents = contents_of(property.value, property.name);
    }
  }
  return Access::Setting{access_name(*path), transport::encode(properties)};
}

}  // namespace cleave::io::kafka
