#include "api/bind.hpp"
#include "cli/commands.hpp"
#include "planner/codegen/remarks/hot_loops.hpp"
#include "planner/explain/explain.hpp"
#include "planner/ir/printer.hpp"

namespace cleave::cli {

void plan(const Arguments& arguments) {
  ir::Graph graph = load_program(arguments);
  const std::vector<deploy::Host> hosts = listed_hosts(arguments);
  planner::Options options = planning_options(graph, arguments, hosts);
  if (arguments.skip_failures) options.failing_rows = ir::FailingRows::Count;
  const std::vector<std::string> sources = api::known_sources(graph, arguments.inputs);
  api::bind_sinks(graph, arguments.outputs);
  if (arguments.after) {
    const planner::Options informed = api::with_sources(options, graph, sources);
    print(ir::to_string(planner::graph_after(*arguments.after, std::move(graph), informed)));
    return;
  }
  api::JobBuilder builder(std::move(graph));
  const auto planned = builder.plan(sources, options);
  if (arguments.code) {
    print(planned.code.empty() ? "/* This program computes no expression, so it has no generated code. */\n"
                               : planned.code);
  } else if (arguments.format == "dot") {
    print(explain::as_dot(planned, hosts));
  } else if (arguments.format == "svg") {
    print(explain::as_svg(planned, hosts));
  } else {
    const auto loops = codegen::describe_hot_loops(builder.graph(), planned.code);
    print((arguments.format == "json" ? explain::as_json : explain::as_text)(planned, hosts, loops));
  }
}

}  // namespace cleave::cli
