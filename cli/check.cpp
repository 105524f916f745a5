#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "cli/commands.hpp"
#include "planner/frontend/program_file.hpp"
#include "planner/ir/mistake.hpp"

namespace cleave::cli {
namespace {

ir::Graph checked_program(const Arguments& arguments) {
  const std::string& path = arguments.program;
  const frontend::Settings settings = parse_settings(arguments);
  const bool is_piped = arguments.from_standard_input || path == "-";
  return api::check({path, is_piped ? frontend::read_program(std::cin, path) : frontend::read_program(path)}, settings);
}

/// A span with no line stands for the whole file.
nlohmann::ordered_json diagnostic_json(std::string_view severity, const ir::Mistake::Parts& parts) {
  using Json = nlohmann::ordered_json;
  const auto& [file, span, import_line] = parts.place;
  const auto position = [line = span.line](std::uint32_t column) {
    return line == 0 ? Json() : Json{{"line", line}, {"column", column}};
  };
  return {{"severity", severity},
          {"message", parts.cause},
          {"hint", parts.hint.empty() ? Json() : Json(parts.hint)},
          {"file", file},
          {"start", position(span.column)},
          {"end", position(span.column + span.width)},
          {"import_line", import_line == 0 ? Json() : Json(import_line)}};
}

std::string without_severity(std::string message) {
  constexpr std::string_view severity = "error: ";
  if (const std::size_t at = message.find(severity); at != std::string::npos) message.erase(at, severity.size());
  return message;
}

void check_as_json(const Arguments& arguments) {
  using Json = nlohmann::ordered_json;
  Json diagnostics = Json::array();
  bool is_good = false;
  try {
    const ir::Graph graph = checked_program(arguments);
    for (const ir::SourceSpan& span : graph.unused_assertions) {
      diagnostics.push_back(diagnostic_json("warning", {ir::place_of(graph.source, span), unused_assertion, ""}));
    }
    is_good = true;
  } catch (const ir::Mistake& mistake) {
    diagnostics.push_back(diagnostic_json("error", mistake.parts()));
  } catch (const ProgramError& error) {
    diagnostics.push_back(diagnostic_json("error", {{arguments.program, {}}, without_severity(error.what()), ""}));
  }
  const Json document{{"program", arguments.program}, {"ok", is_good}, {"diagnostics", std::move(diagnostics)}};
  print(document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  // The document has said it all.
  if (!is_good) throw ProgramError("");
}

}  // namespace

void check(const Arguments& arguments) {
  if (arguments.format == "json") return check_as_json(arguments);
  warn_of_unused_assertions(checked_program(arguments));
  print(arguments.program + ": ok\n");
}

}  // namespace cleave::cli
