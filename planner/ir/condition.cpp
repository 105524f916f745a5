#include "planner/ir/condition.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cleave::ir {
namespace {

using Test = Condition::Test;

/// `x == a or x == b` is one test of a list, and so is `x != a and x != b`.
bool merge_list(std::vector<Condition>& parts, const Condition& part, Test list) {
  if (part.test != list) return false;
  const auto same = std::ranges::find_if(
      parts, [&](const Condition& other) { return other.test == list && other.field == part.field; });
  if (same == parts.end()) return false;
  std::vector<Condition::Value> values;
  std::ranges::set_union(same->values, part.values, std::back_inserter(values));
  same->values = std::move(values);
  return true;
}

Condition connect(Test connective, std::vector<Condition> parts) {
  const bool all = connective == Test::All;
  Condition whole{connective};
  const auto add = [&](Condition part) {
    if (merge_list(whole.parts, part, all ? Test::NoneOf : Test::OneOf)) return;
    if (std::ranges::find(whole.parts, part) == whole.parts.end()) whole.parts.push_back(std::move(part));
  };
  for (Condition& part : parts) {
    if (all ? part.is_never() : part.is_always()) return std::move(part);
    if (part.test != connective) {
      add(std::move(part));
      continue;
    }
    for (Condition& inner : part.parts) add(std::move(inner));
  }
  if (whole.parts.size() == 1) return std::move(whole.parts.front());
  return whole;
}

}  // namespace

Condition all_of(std::vector<Condition> parts) { return connect(Test::All, std::move(parts)); }

Condition any_of(std::vector<Condition> parts) { return connect(Test::Any, std::move(parts)); }

}  // namespace cleave::ir
