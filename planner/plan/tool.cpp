#include "planner/plan/tool.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include "planner/plan/file.hpp"

namespace cleave::plan {

ToolResult run_tool(const std::vector<std::string>& words, std::string_view input) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const std::array streams{File::in_memory(input), File::in_memory({}), File::in_memory({})};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, streams.at(number).descriptor(), number);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.at(0).c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {.start_error = error};

  // A process that ignores SIGCHLD waits too but learns no status, so callers also check the output.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .succeeded = status == 0,
          .output = streams[STDOUT_FILENO].read(),
          .messages = streams[STDERR_FILENO].read()};
}

}  // namespace cleave::plan
