#include <fmt/format.h>

#include <string>
#include <string_view>

#include "cli/usage.hpp"

namespace cleave::cli {
namespace {

/// Text that roff prints as it is, so that it can be pasted into a shell. What is in backticks becomes bold.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  bool is_bold = false;
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`':
        escaped += is_bold ? "\\fR" : "\\fB";
        is_bold = !is_bold;
        break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string roff_synopsis(const Usage& command) {
  std::string words;
  bool has_options = false;
  for (const OptionUsage& option : command.options) {
    if (option.is_positional()) {
      words += option.is_required ? fmt::format(" \\fI{}\\fR", option.name) : fmt::format(" [\\fI{}\\fR]", option.name);
    }
    has_options |= !option.is_positional() && option.name != "--help";
  }
  return fmt::format("\\fBcleave {}\\fR{}{}\n", command.name, words, has_options ? " [\\fIOPTIONS\\fR]" : "");
}

std::string roff_option(const OptionUsage& option) {
  return fmt::format(".TP\n\\f{}{}\\fR{}\n{}.\n", option.is_positional() ? 'I' : 'B', roff(option.name),
                     roff(option.operand()), roff(option.meaning));
}

std::string roff_example(const Usage& command) {
  return fmt::format(".PP\nExample:\n.IP\n{}\n", roff(command.example));
}

}  // namespace

std::string manual_page(const Usage& cleave) {
  std::string synopses;
  std::string options;
  std::string commands;
  for (const OptionUsage& option : cleave.options) options += roff_option(option);
  for (const Usage& command : cleave.commands) {
    synopses += (synopses.empty() ? "" : ".br\n") + roff_synopsis(command);
    commands += fmt::format(".SS cleave {}\n{}.\n", command.name, roff(command.job));
    for (const OptionUsage& option : command.options) {
      if (option.name != "--help") commands += roff_option(option);
    }
    commands += roff_example(command);
  }
  return fmt::format(
#include "cli/cleave.1.in.inc"
      , fmt::arg("version", CLEAVE_VERSION), fmt::arg("synopses", synopses), fmt::arg("options", options),
      fmt::arg("commands", commands));
}

}  // namespace cleave::cli
