#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "planner/explain/explain.hpp"
#include "planner/plan/file.hpp"

namespace cleave::explain {

std::string as_svg(const plan::Plan& plan, const std::vector<deploy::Host>& hosts) {
  const std::array streams{plan::File::in_memory(as_dot(plan, hosts)), plan::File::in_memory({}),
                           plan::File::in_memory({})};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, streams.at(number).descriptor(), number);
  const std::array<const char*, 3> words{"dot", "-Tsvg", nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw RunError(fmt::format(
        "error: --format svg needs Graphviz, but {}\n"
        "  install it (on Debian: apt-get install graphviz), or use --format dot and draw that elsewhere",
        error == ENOENT ? "`dot` is not on the PATH" : fmt::format("`dot` cannot start: {}", std::strerror(error))));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string picture = streams[STDOUT_FILENO].read();
  if (status == 0 && !picture.empty()) return picture;
  std::string said = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : streams[STDERR_FILENO].read();
  said.erase(said.find_last_not_of('\n') + 1);
  throw RunError(
      fmt::format("error: Graphviz's `dot` drew no picture: {:.2000}\n"
                  "  check that `dot -Tsvg` works, or use --format dot and draw that elsewhere",
                  said.empty() ? "it gave no reason" : said));
}

}  // namespace cleave::explain
