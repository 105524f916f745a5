#include "cli/completion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <variant>
#include <vector>

#include "planner/frontend/diagnostic.hpp"
#include "planner/frontend/imports.hpp"
#include "planner/frontend/program_file.hpp"
#include "planner/pass_names.hpp"

namespace cleave::cli {
namespace {

/// Takes the quotes and backslashes off, and expands nothing. The last word is the unfinished one, and may be empty.
std::vector<std::string> typed_words(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      if (std::exchange(in_word, false)) words.emplace_back();
    } else if (letter == '\\' && quote != '\'') {
      ++at;
      if (at == line.size() || line[at] == '\n') continue;
      words.back() += line[at];
      in_word = true;
    } else if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
      in_word = true;
    } else {
      words.back() += letter;
      in_word = true;
    }
  }
  return words;
}

/// The names that the program declares with one of these keywords. It is only parsed, so its types may still be wrong.
std::vector<std::string> declared_names(std::string path, const std::vector<std::string_view>& keywords) try {
  if (const char* home = std::getenv("HOME"); home != nullptr && path.starts_with("~/")) path.replace(0, 1, home);
  if (!std::filesystem::is_regular_file(path)) return {};
  ir::SourceText source{path, frontend::read_program(path)};
  std::vector<std::string> names;
  const auto add = [&](const auto& declaration) {
    if constexpr (requires { declaration.name.text; }) {
      if (std::ranges::count(names, declaration.name.text) == 0) names.push_back(declaration.name.text);
    }
  };
  const frontend::syntax::Program program = frontend::parse_with_imports(source);
  for (const frontend::syntax::Item& item : program.items) {
    if (std::ranges::count(keywords, item.keyword.text) != 0) std::visit(add, item.declaration);
  }
  return names;
} catch (const frontend::Diagnostic&) {
  return {};
} catch (const std::runtime_error&) {
  return {};
}

/// The answer for one unfinished word.
class Completion {
 public:
  explicit Completion(std::string word) : rest_(std::move(word)) {}

  [[nodiscard]] std::string text() const { return fmt::format("{}\n{}\n{}", kind_, kept_, words_); }

  void offer(const std::string& word, std::string_view meaning = {}) {
    if (word.starts_with(rest_)) words_ += fmt::format("{}\t{}\n", word, meaning);
  }

  /// Keeps the word up to its next `=`, if it has one.
  bool pass_equals() {
    const std::size_t equals = rest_.find('=');
    if (equals == std::string::npos) return false;
    kept_ += rest_.substr(0, equals + 1);
    rest_.erase(0, equals + 1);
    return true;
  }

  /// The form of a value, as the help shows it, decides what is offered.
  void offer_value(const std::string& form, const std::string& program) {
    if (form == "PROGRAM") {
      kind_ = "programs";
    } else if (form == "FILE" || form == "PATH" || form == "SINK") {
      kind_ = "files";
    } else if (form == "DIR") {
      kind_ = "folders";
    } else if (form == "COMMAND") {
      kind_ = "commands";
    } else if (form == "[NAME=]SOURCE") {
      offer_binding(declared_names(program, {"input"}));
    } else if (form.starts_with("[NAME=]")) {
      offer_binding(declared_names(program, {"output", "let"}));
    } else if (form.starts_with("PARAM=")) {
      offer_names(declared_names(program, {"param"}));
    } else if (form.starts_with("[LOCATION=]")) {
      offer_names(declared_names(program, {"process", "cluster"}));
    } else if (form == "PASS") {
      for (const std::string& pass : planner::pass_names()) offer(pass);
    } else if (form == "PASS,...") {
      const std::string earlier = rest_.substr(0, rest_.rfind(',') + 1);
      for (const std::string& pass : planner::optimisation_names()) offer(earlier + pass);
    } else if (form.starts_with("[=")) {
      offer_choices(form.substr(2, form.size() - 3));
    } else if (!form.empty() && std::islower(static_cast<unsigned char>(form[0])) != 0) {
      offer_choices(form);
    }
  }

 private:
  void offer_choices(const std::string& choices) {
    for (std::size_t start = 0; start < choices.size();) {
      const std::size_t end = std::min(choices.find('|', start), choices.size());
      offer(choices.substr(start, end - start));
      start = end + 1;
    }
  }

  void offer_names(const std::vector<std::string>& names) {
    for (const std::string& name : names) offer(name + "=");
  }

  /// A program's only stream needs no name.
  void offer_binding(const std::vector<std::string>& names) {
    const auto is_written = [&](const std::string& name) { return rest_.starts_with(name + "="); };
    if (std::ranges::any_of(names, is_written) || (names.empty() && rest_.find('/') > rest_.find('='))) {
      pass_equals();
    } else if (names.size() > 1) {
      offer_names(names);
    }
    if (words_.empty()) kind_ = "files";
  }

  std::string_view kind_ = "words";
  std::string kept_;
  std::string rest_;
  std::string words_;
};

const OptionUsage* option_named(const Usage& command, std::string_view name) {
  const auto found = std::ranges::find(command.options, name, &OptionUsage::name);
  return found == command.options.end() || found->is_positional() ? nullptr : &*found;
}

/// `words` follow the command's name.
std::string complete_command(const Usage& command, const std::vector<std::string>& words) {
  std::vector<std::string> positionals;
  const OptionUsage* awaiting = nullptr;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (std::exchange(awaiting, nullptr) != nullptr) continue;
    if (const OptionUsage* option = option_named(command, words[at]); option != nullptr && option->takes_value) {
      awaiting = option;
    } else if (!words[at].starts_with("--")) {
      positionals.push_back(words[at]);
    }
  }
  const std::string& word = words.back();
  const std::string program = positionals.empty() ? "" : positionals.front();
  Completion completion(word);
  if (awaiting == nullptr && word.starts_with('-') && completion.pass_equals()) {
    awaiting = option_named(command, word.substr(0, word.find('=')));
    if (awaiting == nullptr) return completion.text();
  }
  if (awaiting != nullptr) {
    completion.offer_value(awaiting->form, program);
    return completion.text();
  }
  std::size_t position = 0;
  for (const OptionUsage& option : command.options) {
    if (word.starts_with('-') || !option.is_positional() || position++ != positionals.size()) continue;
    completion.offer_value(option.form.empty() ? option.name : option.form, program);
    return completion.text();
  }
  for (const OptionUsage& option : command.options) {
    if (!option.is_positional()) completion.offer(option.name, option.meaning);
  }
  return completion.text();
}

}  // namespace

std::string_view completion_script(std::string_view shell) {
  constexpr std::string_view bash =
#include "cli/shells/cleave.bash.inc"
      ;
  constexpr std::string_view zsh =
#include "cli/shells/cleave.zsh.inc"
      ;
  constexpr std::string_view fish =
#include "cli/shells/cleave.fish.inc"
      ;
  return shell == "bash" ? bash : shell == "zsh" ? zsh : fish;
}

std::string complete(const Usage& cleave, std::string_view line) {
  const std::vector<std::string> words = typed_words(line);
  if (words.size() == 2 && words[1].starts_with('-')) return complete_command(cleave, {words[1]});
  Completion completion(words.back());
  for (const Usage& command : cleave.commands) {
    if (words.size() == 2) completion.offer(command.name, command.job);
    if (words.size() > 2 && words[1] == command.name) {
      return complete_command(command, {words.begin() + 2, words.end()});
    }
  }
  return completion.text();
}

}  // namespace cleave::cli
