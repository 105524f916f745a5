#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "planner/frontend/language.hpp"

namespace cleave::frontend::mistakes {

inline std::string message(const std::string& text, const Settings& settings = {}) {
  try {
    check({"p.clv", text}, settings);
  } catch (const ProgramError& error) {
    return error.what();
  }
  return "accepted";
}

/// One line of a program, with the place of its mistake between two `$`.
struct Case {
  std::string line;
  std::string cause;
  std::string hint;
};

inline void expect_all(const std::string& prefix, const std::vector<Case>& cases) {
  const std::string head = "input rows { name: str, n: i64, x: f64, o: f64?, ts: time, a: f64[3] }\n";
  for (const Case& one : cases) {
    std::string line = prefix + one.line;
    const std::size_t begin = line.find('$');
    const std::size_t width = line.rfind('$') - begin - 1;
    std::erase(line, '$');
    EXPECT_EQ(message(head + line),
              fmt::format("p.clv:2:{}: error: {}\n{}\n{}{}{}{}", begin + 1, one.cause, line, std::string(begin, ' '),
                          std::string(width, '^'), one.hint.empty() ? "" : " ", one.hint));
  }
}

}  // namespace cleave::frontend::mistakes
