// Operators with two inputs. The other is any earlier stream, which makes diamonds and self-joins.

#include <algorithm>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

void Generator::join(Stream& stream) {
  const bool full = random_.one_in(5);
  // A full join would widen a left key to the type of the right one.
  Side right = choose_side(stream, !full);
  if (random_.one_in(10)) right = {right.stream};
  const std::size_t room = std::max<std::size_t>(row_limit() / (stream.max_rows + 1), 1);
  if (right.stream.max_rows > room) limit(right.stream, room);
  Fields appended = right.others();
  const std::string ending = full ? " full" : random_.one_in(3) ? fallback(stream, appended) : "";
  stream.pipe("join " + right.stream.as_operand() + right.clause + ending);
  append(stream, appended);
  for (Field& column : stream.columns) column.type.optional |= full;
  stream.ordered = false;
  stream.max_rows =
      stream.max_rows * std::max<std::size_t>(right.stream.max_rows, 1) + (full ? right.stream.max_rows : 0);
}

void Generator::lookup(Stream& stream) {
  Side right = random_.one_in(6) ? Side{beside(stream)} : choose_side(stream);
  if (right.keys.empty() || !dares()) {
    group_by(right.stream, {right.keys.empty() ? "" : " by " + list(names(right.keys)), right.keys});
  }
  Fields appended = right.others();
  std::string otherwise;
  if (!right.keys.empty() && !dares()) otherwise = random_.one_in(4) ? " else drop" : fallback(stream, appended);
  stream.pipe("lookup " + right.stream.as_operand() + right.clause + otherwise);
  append(stream, appended);
}

void Generator::without(Stream& stream) {
  Side right = choose_side(stream);
  sort(right.stream);
  right.stream.pipe(fmt::format("take {}", random_.pick({1, 4, 20, 100'000'000})));
  stream.pipe((random_.one_in(2) ? "without " : "within ") + right.stream.as_operand() + right.clause);
}

void Generator::unite(Stream& stream) {
  Stream other = beside(stream);
  Words items;
  for (Field& column : stream.columns) {
    column.type.optional |= random_.one_in(6);
    Type type = column.type;
    if (!type.is_array() && random_.one_in(3)) type.scalar = narrower(type.scalar);
    items.push_back(column.name + " = " + expressions_.row(type, other.columns, 0));
  }
  other.pipe(fmt::format("select {{ {} }}", list(random_.shuffled(items))));
  stream.pipe("union " + other.as_operand());
  stream.ordered = false;
  stream.max_rows += other.max_rows;
}

Side Generator::choose_side(Stream& left, bool mixes_types) {
  while (scalars(left).empty()) set(left);
  Side right{.stream = beside(left), .is_computed = random_.one_in(5)};
  Words items;
  Words pairs;
  for (const Field& column : some(scalars(left), random_.one_in(4) ? 2 : 1)) {
    Field key{fresh("c"), {column.type.scalar, {}, true}};
    if (mixes_types && ir::is_decimal(key.type.scalar))
      key.type.scalar = random_.pick({ir::decimal_of(2), ir::decimal_of(5), I64});
    if (mixes_types && ir::is_number(key.type.scalar) && random_.one_in(3))
      key.type.scalar = random_.pick({I32, I64, F32, F64});
    items.push_back(key.name + " = " + expressions_.row(key.type, right.stream.columns, 0));
    const std::string own = right.is_computed ? expressions_.row(column.type, left.columns, 1) : column.name;
    pairs.push_back(right.is_computed ? fmt::format("({0}) == {1} ?? {1}", own, key.name) : own + " == " + key.name);
    right.keys.push_back(key);
  }
  Fields columns = right.keys;
  for (const Field& column : some(right.stream.columns, 2)) {
    columns.push_back({fresh("c"), column.type});
    items.push_back(columns.back().name + " = " + column.name);
  }
  right.stream.pipe(fmt::format("select {{ {} }}", list(items)));
  right.stream.columns = columns;
  right.clause = " on " + list(pairs);
  return right;
}

std::string Generator::fallback(const Stream& left, Fields& appended) {
  if (appended.empty() || random_.one_in(3)) {
    for (Field& field : appended) field.type.optional = true;
    return " else null";
  }
  Words defaults;
  for (Field& field : appended) {
    field.type.optional |= random_.one_in(3);
    const bool is_null = field.type.optional && random_.one_in(2);
    defaults.push_back(field.name + " = " + (is_null ? "null" : expressions_.row(field.type, left.columns, 1)));
  }
  return fmt::format(" else {{ {} }}", list(defaults));
}

}  // namespace cleave::tests::generator
