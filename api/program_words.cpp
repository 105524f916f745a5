#include "api/program_words.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "planner/frontend/lexer.hpp"

namespace cleave::api {

checkpoint::Options with_words(checkpoint::Options options, const ir::SourceText& source) {
  std::vector<checkpoint::Word>& words = options.words;
  const auto add = [&](std::string_view text, std::uint32_t first_line) {
    for (const frontend::Token& token : frontend::tokenize(text, first_line)) {
      using enum frontend::Token::Kind;
      // Names, numbers and symbols differ by their spelling alone.
      const char kind = token.kind == Text ? '"' : token.kind == Quoted ? '`' : token.kind == Duration ? 's' : ' ';
      words.push_back({fmt::format("{}{}", kind, token.text), token.span});
    }
  };
  add(source.text, 1);
  for (const ir::ImportedText& file : source.imports) {
    file.is_standard ? words.push_back({"", {file.first_line, 1, 0}}) : add(file.text, file.first_line);
  }
  std::ranges::sort(words, {}, &checkpoint::Word::place);
  return options;
}

}  // namespace cleave::api
