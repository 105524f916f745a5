#pragma once

#include <sys/wait.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "include/cleave/cleave.hpp"

namespace cleave {

using Rows = std::vector<std::vector<Value>>;
using Tables = std::map<std::string, Rows>;

inline constexpr const char* numbers = "input numbers { n: i64 }\noutput same = numbers";

inline Job start(const std::string& text, Tables& tables, const JobOptions& options = {}) {
  return {Program::from_text(text), options,
          [&tables](std::string_view output, const Row& row) { tables[std::string(output)].push_back(row.values()); }};
}

template <class Thrown>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline bool has_children() {
  siginfo_t found{};
  return ::waitid(P_ALL, 0, &found, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace cleave
