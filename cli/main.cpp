// Parses the command line. This is the one place where an error becomes an exit status.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"
#include "cli/completion.hpp"
#include "cli/grammar.hpp"
#include "cli/usage.hpp"
#include "planner/frontend/diagnostic.hpp"
#include "runtime/io/address.hpp"
#include "runtime/launch/signals.hpp"

namespace cleave::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_usage = 2;

/// Says that the word names none of the commands or options, and which one it may be a slip for.
template <class Known>
std::string misspelt_word(const std::string& cause, std::string_view word, const std::vector<Known>& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const Known& one : known) names.push_back(one.name);
  // As `--input` does `--in`.
  const auto stem = std::ranges::find_if(names, [&](const std::string& name) { return word.starts_with(name); });
  const std::string guess =
      frontend::suggest(word, names, stem == names.end() ? "" : fmt::format("did you mean `{}`?", *stem));
  return guess.empty() ? cause : fmt::format("{} ({})", cause, guess);
}

/// Explains the first word that the command line has no place for.
std::string stray_word(const CLI::App& app, const Arguments& arguments) {
  const std::string word = io::shown_word(app.remaining(true).at(0));
  const bool before_command = !app.remaining().empty();
  const Usage usage = usage_of(before_command ? app : *app.get_subcommands().at(0));
  if (word.starts_with('-')) {
    const std::string name = word.substr(0, word.find('='));
    if (before_command && !app.get_subcommands().empty()) return fmt::format("put `{}` after the command", name);
    return misspelt_word(fmt::format("no option is named `{}` here", name), name, usage.options);
  }
  if (before_command && word.ends_with(".clv")) return fmt::format("name a command first, as in `cleave run {}`", word);
  if (before_command) return misspelt_word(fmt::format("no command is named `{}`", word), word, usage.commands);
  if (arguments.program.empty() && arguments.file.empty()) return fmt::format("`{}` is one word too many", word);
  if (word.ends_with(".clv") && arguments.file.empty()) {
    return fmt::format("`{}` is one word too many; a command takes one program", word);
  }
  if (arguments.inputs.empty() && arguments.file.empty()) {
    return fmt::format("`{}` is one word too many; a command takes one program, and data follows `--in`", word);
  }
  return fmt::format("`{}` is one word too many; put a glob, or a path with spaces, in quotes", word);
}

/// Rewords those of CLI11's messages that are unclear.
std::string explain_usage(const CLI::ParseError& error, const CLI::App& app, const Arguments& arguments) {
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr && app.remaining_size(true) != 0) {
    return stray_word(app, arguments);
  }
  const std::string_view said = error.what();
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr && said.ends_with(" missing")) {
    return fmt::format("{} needs a value", said.substr(0, said.find(':')));
  }
  return std::string(said);
}

void dispatch(int count, char** words) {
  CLI::App app("Cleave runs a dataflow program as sharded, compiled processes.", "cleave");
  Arguments arguments;
  add_commands(app, arguments);
  if (count == 3 && std::string_view(words[1]) == "__complete") return print(complete(usage_of(app), words[2]));
  // CLI11 takes the words last first. `help COMMAND` means `COMMAND --help`.
  std::vector<std::string> reversed(words + std::min(count, 1), words + count);
  if (!reversed.empty() && reversed.front() == "help") {
    reversed.erase(reversed.begin());
    reversed.emplace_back("--help");
  }
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    throw ProgramError(fmt::format("error: {}; see `cleave {}--help`", explain_usage(error, app, arguments), command));
  }
  if (app.get_subcommands().empty()) throw ProgramError(app.help() + "error: name a command");
}

/// A closed standard stream's number must not go to a socket or a file. It gets something on which every use fails.
void fill_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/// An empty message is that of a command which has reported the error in its own way.
int complain(int status, const char* front, const char* message) {
  if (*front == '\0' && *message == '\0') return status;
  std::fprintf(stderr, "%s%s%s", front, message, std::string_view(message).ends_with('\n') ? "" : "\n");
  return status;
}

}  // namespace
}  // namespace cleave::cli

int main(int count, char** words) {
  using namespace cleave;
  cli::fill_standard_streams();
  launch::exit_on_ending_signals();
  try {
    cli::dispatch(count, words);
    return 0;
  } catch (const ProgramError& error) {
    return cli::complain(cli::bad_usage, "", error.what());
  } catch (const RunError& error) {
    return cli::complain(cli::run_failed, "", error.what());
  } catch (const std::bad_alloc&) {
    return cli::complain(cli::run_failed, "error: ", "out of memory");
  } catch (const std::logic_error& error) {
    return cli::complain(cli::run_failed, "internal error (a bug in Cleave, not in your program): ", error.what());
  } catch (const std::exception& error) {
    return cli::complain(cli::run_failed, "error: ", error.what());
  }
}
