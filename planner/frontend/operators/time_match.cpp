#include "planner/frontend/operators/time_match.hpp"

#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/operators/second_input.hpp"
#include "planner/frontend/pipeline_parser.hpp"
#include "planner/frontend/sketch.hpp"

namespace cleave::frontend {
namespace {

constexpr const char* interval_form = "an interval is written `ts in opened..opened + 1h`";

bool is_binary(const syntax::Expression& item, Op op) { return item.form == syntax::Form::Binary && item.op == op; }

void add_conjuncts(const syntax::Expr& item, std::vector<syntax::Expr>& parts) {
  if (!is_binary(*item, Op::And)) return parts.push_back(item);
  for (const syntax::Expr& part : item->operands) add_conjuncts(part, parts);
}

/// Time, or I64 for any integer.
Scalar ordered_scalar(const Value& value, const syntax::Expression& written) {
  const Type& type = value.type();
  if (!value.is_null() && !type.is_array() && (type.scalar == Scalar::Time || is_integer(type.scalar))) {
    return type.scalar == Scalar::Time ? Scalar::Time : Scalar::I64;
  }
  fail(written.span,
       fmt::format("`{}` is {}, but this match needs a time or an integer", sketch(written), describe(value)),
       "convert it with `set` first, or test it with `where` after a `join`");
}

/// A column, and the constants that are added to it.
struct IntervalBound {
  syntax::Expr column;
  Scalar scalar = Scalar::I64;
  std::int64_t offset = 0;
};

std::int64_t check_offset(Scope& scope, const syntax::Expr& written, Scalar scalar) {
  const Value value = check_expression(scope, written);
  const bool is_time = scalar == Scalar::Time;
  const std::string what = fmt::format("the offset of an interval of {}", is_time ? "times" : "integers");
  if (is_time && value.type().scalar != Scalar::Duration) constant_duration(value, what);
  const std::optional<std::int64_t> known = integer_of(is_time ? value.expr : coerce_scalar(value, Scalar::I64, what));
  if (known) return *known;
  fail(value.span(), what + " must be a constant",
       "match the widest interval that you need, and test the rest with `where` after a `join`");
}

[[noreturn]] void fail_far_bound(SourceSpan span) {
  fail(span, "this end of the interval is too far from its column", "keep the offset within 64 bits");
}

IntervalBound check_bound(Scope& scope, const Row& row, const syntax::Expr& written) {
  if (plain_column(scope, row, *written)) return {written, ordered_scalar(check_expression(scope, written), *written)};
  const bool adds = is_binary(*written, Op::Add);
  if (!adds && !is_binary(*written, Op::Subtract)) {
    fail(written->span, "each end of an interval is a column of the other side, plus or minus a constant",
         interval_form);
  }
  const std::vector<syntax::Expr>& terms = written->operands;
  const bool is_swapped = adds && terms[0]->form == syntax::Form::Literal;
  IntervalBound bound = check_bound(scope, row, terms[is_swapped ? 1 : 0]);
  const std::int64_t term = check_offset(scope, terms[is_swapped ? 0 : 1], bound.scalar);
  const bool overflows = adds ? __builtin_add_overflow(bound.offset, term, &bound.offset)
                              : __builtin_sub_overflow(bound.offset, term, &bound.offset);
  if (overflows) fail_far_bound(written->span);
  return bound;
}

/// Gives the offsets, and the column that they are added to.
std::pair<Offsets, syntax::Expr> check_interval(Scope& scope, const Row& row, const TimeItem& item) {
  const IntervalBound begin = check_bound(scope, row, item.begin);
  const IntervalBound end = check_bound(scope, row, item.end);
  if (begin.column->text != end.column->text) {
    fail(end.column->span,
         fmt::format("the interval starts from `{}`, but ends from `{}`", begin.column->text, end.column->text),
         fmt::format("end it at `{}` plus the longest that it can be, and test `{}` with `where` after a `join`",
                     begin.column->text, end.column->text));
  }
  if (begin.offset >= end.offset) {
    fail(item.end->span, "this interval is empty", "its end is left out, so that must be above its start");
  }
  if (begin.offset == std::numeric_limits<std::int64_t>::min()) fail_far_bound(item.begin->span);
  return {{begin.offset, end.offset - 1}, begin.column};
}

}  // namespace

Conjuncts parse_conjuncts(PipelineParser& in) {
  Conjuncts found;
  std::vector<syntax::Expr> parts;
  add_conjuncts(in.expression(), parts);
  // A start in brackets has been read as a list of one value.
  const auto has_start = [&](const syntax::Expr& part) {
    return in.at("..") && part->form == syntax::Form::In && part->operands.size() == 2;
  };
  while (in.at("in") || has_start(parts.back())) {
    const syntax::Expr last = parts.back();
    parts.pop_back();
    TimeItem item = has_start(last) ? TimeItem{last->span, last->operands[0], last->operands[1]}
                                    : TimeItem{in.advance().span, last, in.expression()};
    in.expect("..", interval_form);
    std::vector<syntax::Expr> rest;
    add_conjuncts(in.expression(), rest);
    item.end = rest[0];
    found.times.push_back(std::move(item));
    if (rest.size() == 1) break;
    parts.insert(parts.end(), rest.begin() + 1, rest.end());
  }
  for (const syntax::Expr& part : parts) {
    if (is_binary(*part, Op::GreaterEqual)) {
      found.times.push_back({part->span, part->operands[0], part->operands[1]});
    } else if (is_binary(*part, Op::LessEqual)) {
      found.times.push_back({part->span, part->operands[1], part->operands[0]});
    } else {
      found.others.push_back(part);
    }
  }
  return found;
}

TimePair check_time_item(OperatorBuilder& builder, Scope& right_scope, const Row& right_row, Operands& right_operands,
                         const TimeItem& item) {
  TimePair pair;
  syntax::Expr own = item.left;
  syntax::Expr written = item.begin;
  const bool is_mirrored =
      item.end && own->form == syntax::Form::Name && !builder.row.has(own->text) && right_row.has(own->text);
  if (is_mirrored) {
    const auto [offsets, column] = check_interval(builder.scope, builder.row, item);
    pair.offsets = {-offsets.highest, -offsets.lowest};
    written = std::exchange(own, column);
  }
  const Value left = check_expression(builder.scope, own);
  const Scalar scalar = ordered_scalar(left, *own);
  if (item.end && !is_mirrored) std::tie(pair.offsets, written) = check_interval(right_scope, right_row, item);
  const Value right = check_expression(right_scope, written);
  if (ordered_scalar(right, *written) != scalar) {
    fail(item.span,
         fmt::format("`{}` is {} on the left, but `{}` is {} on the right", sketch(*own), describe(left),
                     sketch(*written), describe(right)),
         "convert one of them with `set` first");
  }
  pair.named = plain_column(right_scope, right_row, *written);
  if (pair.named && own->form == syntax::Form::Name && own->text == written->text) {
    fail(written->span, fmt::format("both times of this match are named `{}`", written->text), "`rename` one of them");
  }
  const auto operand = [&](const Value& value) { return item.end ? value.expr : widen(value, {scalar}); };
  pair.left = builder.operands.column(operand(left), sketch(*own));
  pair.right = right_operands.column(operand(right), sketch(*written));
  return pair;
}

}  // namespace cleave::frontend
