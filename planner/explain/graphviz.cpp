#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "planner/explain/explain.hpp"
#include "planner/plan/tool.hpp"

namespace cleave::explain {

std::string as_svg(const plan::Plan& plan, const std::vector<deploy::Host>& hosts) {
  plan::ToolResult dot = plan::run_tool({"dot", "-Tsvg"}, as_dot(plan, hosts));
  if (const int error = dot.start_error; error != 0) {
    throw RunError(fmt::format(
        "error: --format svg needs Graphviz, but {}\n"
        "  install it (on Debian: apt-get install graphviz), or use --format dot and draw that elsewhere",
        error == ENOENT ? "`dot` is not on the PATH" : fmt::format("`dot` cannot start: {}", std::strerror(error))));
  }
  if (dot.succeeded && !dot.output.empty()) return std::move(dot.output);
  std::string said = dot.signal != 0 ? strsignal(dot.signal) : dot.messages;
  said.erase(said.find_last_not_of('\n') + 1);
  throw RunError(
      fmt::format("error: Graphviz's `dot` drew no picture: {:.2000}\n"
                  "  check that `dot -Tsvg` works, or use --format dot and draw that elsewhere",
                  said.empty() ? "it gave no reason" : said));
}

}  // namespace cleave::explain
