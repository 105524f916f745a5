#pragma once

// The command line's grammar as plain data, from which help, the manual page and completion are made.

#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
class FormatterBase;
}  // namespace CLI

namespace cleave::cli {

struct OptionUsage {
  std::string name;     ///< `--shards`, or `PROGRAM` for a word that goes by its position.
  std::string form;     ///< Of its value: `[LOCATION=]N`, `text|json`, `[=drop]` after a flag, or nothing.
  std::string meaning;  ///< With the options that it needs or excludes.
  bool takes_value = false;
  bool is_required = false;
  bool repeats = false;

  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
  /// What follows the name where the option is listed.
  [[nodiscard]] std::string operand() const;
};

/// Of a command, or of `cleave` itself.
struct Usage {
  std::string name;
  std::string job;
  std::string example;
  std::vector<OptionUsage> options;
  std::vector<Usage> commands;
};

Usage usage_of(const CLI::App& app);

/// Lists each option as its OptionUsage has it.
std::shared_ptr<CLI::FormatterBase> help_formatter();

/// cleave(1), in roff.
std::string manual_page(const Usage& cleave);

}  // namespace cleave::cli
