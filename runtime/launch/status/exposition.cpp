#include "runtime/launch/status/exposition.hpp"

#include "runtime/columns/value_text.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::launch {

// Prometheus refuses a whole scrape for one byte that is not UTF-8.
std::string label_value(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : io::is_utf8(text) ? std::string(text) : columns::describe_text(text)) {
    if (letter == '\\' || letter == '"' || letter == '\n') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter;
  }
  return quoted + '"';
}

void Exposition::family(std::string_view name, std::string_view help) {
  name_ = name;
  text_ += fmt::format("# HELP cleave_{0} {1}\n# TYPE cleave_{0} {2}\n", name, help,
                       name.ends_with("_total") ? "counter" : "gauge");
}

}  // namespace cleave::launch
