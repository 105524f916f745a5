#include "cli/usage.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <set>

namespace cleave::cli {
namespace {

std::set<std::string> names_of_options(const std::set<CLI::Option*>& options) {
  std::set<std::string> names;
  for (const CLI::Option* option : options) names.insert(option->get_name());
  return names;
}

OptionUsage option_usage(const CLI::Option& option) {
  const bool takes_value = option.get_expected_min() != 0;
  OptionUsage usage{.name = option.get_name(),
                    .form = takes_value ? option.get_type_name() : option.get_option_text(),
                    .meaning = option.get_description(),
                    .takes_value = takes_value,
                    .is_required = option.get_required(),
                    .repeats = takes_value && option.get_expected_max() > 1};
  if (usage.is_required && !usage.is_positional()) usage.meaning += "; required";
  if (const auto needed = names_of_options(option.get_needs()); !needed.empty()) {
    usage.meaning += fmt::format("; needs {}", fmt::join(needed, " and "));
  }
  if (const auto excluded = names_of_options(option.get_excludes()); !excluded.empty()) {
    usage.meaning += fmt::format("; not with {}", fmt::join(excluded, " or "));
  }
  return usage;
}

struct HelpFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override { return option_usage(*option).operand(); }
  std::string make_option_desc(const CLI::Option* option) const override { return option_usage(*option).meaning; }
};

}  // namespace

std::string OptionUsage::operand() const {
  return fmt::format("{}{}{}", takes_value && !form.empty() ? " " : "", form, repeats ? " ..." : "");
}

Usage usage_of(const CLI::App& app) {
  const std::string footer = app.get_footer();
  const std::size_t example = footer.find("cleave ");
  Usage usage{
      app.get_name(), app.get_description(), footer.substr(example, footer.find('\n', example) - example), {}, {}};
  for (const CLI::Option* option : app.get_options()) usage.options.push_back(option_usage(*option));
  for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usage_of(*command));
  return usage;
}

std::shared_ptr<CLI::FormatterBase> help_formatter() {
  auto formatter = std::make_shared<HelpFormatter>();
  formatter->column_width(34);
  formatter->label("SUBCOMMAND", "COMMAND");
  return formatter;
}

}  // namespace cleave::cli
