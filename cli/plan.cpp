#include "api/bind.hpp"
#include "cli/commands.hpp"
#include "planner/explain/explain.hpp"

namespace cleave::cli {

void plan(const Arguments& arguments) {
  graph::Graph graph = load_program(arguments);
  const planner::Options options = planning_options(graph, arguments);
  const std::vector<std::string> sources = api::known_sources(graph, arguments.inputs);
  const auto planned = api::make_plan(std::move(graph), sources, options);
  if (arguments.code) {
    print(planned.code.empty() ? "/* This program computes no expression, so it has no generated code. */\n"
                               : planned.code);
  } else {
    print(arguments.format == "json" ? explain::as_json(planned) : explain::as_text(planned));
  }
}

}  // namespace cleave::cli
