// The shapes that the planner rewrites: filters that can move, and work that is written twice.

#include <algorithm>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

std::string Generator::simple_test(const Fields& columns) {
  const Field column = random_.pick(columns);
  const std::string constant = expressions_.row({column.type.scalar}, {}, 0);
  if (random_.one_in(8)) return column.name + (random_.one_in(3) ? " is null" : " is not null");
  if (column.type.scalar == Bool) return (random_.one_in(2) ? "not " : "") + column.name;
  if (column.type.scalar == Str && random_.one_in(2)) return fmt::format("len({}) != 1", column.name);
  // This one fails unless an earlier step has dropped the zeros.
  if (column.type.scalar == I64 && dares()) return fmt::format("100 // ({} % 50) < 90", column.name);
  if (ir::is_integer(column.type.scalar) && random_.one_in(2)) return fmt::format("{} % 5 != 0", column.name);
  if (random_.one_in(6))
    return fmt::format("{} not in ({}, {})", column.name, constant, expressions_.row({column.type.scalar}, {}, 0));
  return fmt::format("{} {} {}", column.name, random_.pick({"!=", "!=", "!=", "<=", ">="}), constant);
}

void Generator::movable_where(Stream& stream) {
  const Fields columns = scalars(stream);
  if (columns.empty()) return;
  const auto tests = [&](int most) {
    Words all(static_cast<std::size_t>(random_.between(1, most)));
    std::ranges::generate(all, [&] { return simple_test(columns); });
    return fmt::to_string(fmt::join(all, " and "));
  };
  const std::string first = tests(2);
  switch (random_.below(5)) {
    case 0: return stream.pipe(fmt::format("where ({}) or ({})", first, tests(3)));
    case 1: return stream.pipe(fmt::format("where {} and {}", first, value({Bool, {}, true}, stream.columns)));
    default: return stream.pipe("where " + first);
  }
}

void Generator::repeat_work(Stream& stream) {
  // The steps of a named pipeline start with no stream.
  if (stream.max_rows * 2 > row_limit() || stream.text.size() > 1000 || stream.text.starts_with('\n')) return;
  Stream again = stream;
  if (random_.one_in(2)) movable_where(again);
  if (random_.one_in(2)) movable_where(stream);
  stream.pipe("union " + again.as_operand());
  stream.ordered = false;
  stream.max_rows *= 2;
}

void Generator::repeat_expression(Stream& stream) {
  const Field column{fresh("c"), {Str, {}, true}};
  const std::string text = fmt::format("upper({})", value(column.type, stream.columns));
  stream.pipe(fmt::format("where {0} is null or len({0}) != 2", text));
  stream.pipe(fmt::format("set {{ {} = {} }}", column.name, text));
  stream.columns.push_back(column);
}

void Generator::summarise_text(Stream& stream) {
  const auto text = std::ranges::find(stream.columns, Type{Str}, &Field::type);
  if (text == stream.columns.end()) return;
  const Field summary{fresh("c"), {Bool}};
  stream.pipe(fmt::format("set {{ {} = len({}) > 1 }}", summary.name, text->name));
  stream.pipe("drop " + text->name);
  stream.columns.erase(text);
  stream.columns.push_back(summary);
}

void Generator::invite_rewrite(Stream& stream) {
  (this->*random_.pick({&Generator::movable_where, &Generator::movable_where, &Generator::movable_where,
                        &Generator::movable_where, &Generator::movable_where, &Generator::repeat_work,
                        &Generator::repeat_expression, &Generator::summarise_text}))(stream);
}

}  // namespace cleave::tests::generator
