#include "runtime/checkpoint/identity/plan_places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>

namespace cleave::checkpoint {
namespace {

using Move = std::function<ir::SourceSpan(ir::SourceSpan)>;

/// Takes the last three arguments of a `cl_raise`, from the comma before them, if they are numbers.
std::optional<ir::SourceSpan> take_place(std::string_view& code) {
  ir::SourceSpan place;
  std::string_view rest = code;
  for (std::uint32_t* const number : {&place.line, &place.column, &place.width}) {
    if (!rest.starts_with(", ")) return {};
    const auto [end, error] = std::from_chars(rest.begin() + 2, rest.end(), *number);
    if (error != std::errc()) return {};
    rest = {end, rest.end()};
  }
  code = rest;
  return place;
}

std::size_t literal_length(std::string_view code) {
  std::size_t at = 1;
  while (at < code.size() && code[at] != code.front()) at += code[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// Generated C names places in its calls of `cl_raise`, and in comments, which are dropped.
std::string move_in_code(std::string_view code, const Move& move) {
  constexpr std::string_view call = "cl_raise(call, ";
  std::string moved;
  const auto copy = [&](std::size_t size) {
    moved += code.substr(0, size);
    code.remove_prefix(std::min(size, code.size()));
  };
  while (!code.empty()) {
    if (code.starts_with("/*")) {
      code.remove_prefix(std::min(code.find("*/", 2), code.size() - 2) + 2);
      moved += ' ';
    } else if (code.starts_with("//")) {
      code.remove_prefix(std::min(code.find('\n'), code.size()));
    } else if (code.starts_with(call)) {
      copy(code.find(',', call.size()));
      if (const std::optional<ir::SourceSpan> old = take_place(code)) {
        const ir::SourceSpan place = move(*old);
        moved += fmt::format(", {}, {}, {}", place.line, place.column, place.width);
      }
    } else {
      copy(code.front() == '"' || code.front() == '\'' ? literal_length(code) : 1);
    }
  }
  return moved;
}

void move_all(StoredPlan& plan, const Move& move) {
  for (plan::Stage& stage : plan.stages) stage.span = move(stage.span);
  for (plan::LoopSummary& loop : plan.loops) loop.span = move(loop.span);
  plan.code = move_in_code(plan.code, move);
}

/// What is only for `cleave plan` may name lines too.
std::string without_places(StoredPlan plan) {
  move_all(plan, [](ir::SourceSpan) { return ir::SourceSpan{}; });
  for (plan::Stage& stage : plan.stages) {
    stage.title.clear();
    stage.note.clear();
    if (auto* const exchange = std::get_if<plan::Exchange>(&stage.action)) exchange->why.clear();
  }
  return encode_stored_plan(plan);
}

}  // namespace

bool same_but_for_places(StoredPlan one, StoredPlan other) {
  return without_places(std::move(one)) == without_places(std::move(other));
}

void move_places(StoredPlan& plan, const std::vector<ir::SourceSpan>& from, const std::vector<ir::SourceSpan>& to) {
  if (from.size() != to.size() || from == to) return;
  // A point keeps its distance from the start of the last word that begins at or before it.
  const auto move_point = [&](std::uint32_t line, std::uint32_t column) -> ir::SourceSpan {
    const auto after = std::ranges::upper_bound(from, ir::SourceSpan{line, column, UINT32_MAX});
    if (after == from.begin()) return {line, column};
    const ir::SourceSpan old = *std::prev(after);
    const ir::SourceSpan now = to[after - from.begin() - 1];
    return {now.line + line - old.line, line == old.line ? now.column + column - old.column : column};
  };
  move_all(plan, [&](ir::SourceSpan span) {
    ir::SourceSpan moved = move_point(span.line, span.column);
    const ir::SourceSpan last = move_point(span.line, span.column + std::max(span.width, 1U) - 1);
    if (last.line == moved.line) moved.width = last.column - moved.column + 1;
    return moved;
  });
}

}  // namespace cleave::checkpoint
