// Matches on time: by an interval, or as of a time.

#include <algorithm>
#include <cstdlib>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

TimedSide Generator::choose_timed_side(Stream& stream) {
  const bool on_times = is_watermarked(stream.columns[0]) || random_.one_in(3);
  Field left{on_times ? time_column(stream) : fresh("c"), {random_.pick({I32, I64}), {}, random_.one_in(3)}};
  if (!on_times) {
    stream.pipe(fmt::format("set {{ {} = {} }}", left.name, expressions_.row(left.type, stream.columns, 0)));
    stream.columns.push_back(left);
  }

  // A copy of a watermarked column keeps its watermark, and times that come from one input are near each other.
  Side right{beside(stream)};
  const bool has_source = !stream.text.empty() && stream.text[0] != '\n';
  if (on_times && has_source && random_.one_in(2)) right.stream = stream;
  const Field own{fresh("c"), {on_times ? Time : random_.pick({I32, I64}), {}, true}};
  Words items{own.name + " = " +
              (on_times ? time_column(right.stream) : expressions_.row(own.type, right.stream.columns, 0))};
  Words clause;
  if (const Fields keys = scalars(stream); !random_.one_in(3)) {
    const Field column = some(keys, 1)[0];
    const Field key{fresh("c"), {column.type.scalar, {}, true}};
    items.push_back(key.name + " = " + expressions_.row(key.type, right.stream.columns, 0));
    clause.push_back(column.name + " == " + key.name);
  }
  Fields appended{own};
  for (const Field& column : some(right.stream.columns, 2)) {
    appended.push_back({fresh("c"), column.type});
    items.push_back(appended.back().name + " = " + column.name);
  }
  right.stream.pipe(fmt::format("select {{ {} }}", list(items)));
  right.stream.columns = appended;
  return {right.stream, left.name, clause, appended};
}

void Generator::match_interval(Stream& stream) {
  const bool joins = random_.one_in(2);
  const bool full = joins && random_.one_in(5);
  TimedSide right = choose_timed_side(stream);
  Fields& appended = right.appended;
  Words& clause = right.clause;
  const Field own = appended[0];
  const bool on_times = own.type.scalar == Time;
  const auto bound = [&](int offset) {
    if (offset == 0) return own.name;
    return fmt::format("{} {} {}{}", own.name, offset < 0 ? '-' : '+', std::abs(offset), on_times ? "s" : "");
  };
  const int begin = random_.pick({-100, -7, -1, 0, 0, 1, 5});
  clause.push_back(fmt::format("{} in {}..{}", right.left, bound(begin), bound(begin + random_.pick({1, 2, 7, 200}))));
  const std::string on = " on " + list(random_.shuffled(clause));
  if (!joins) return stream.pipe((random_.one_in(2) ? "without " : "within ") + right.stream.as_operand() + on);

  const std::size_t room = std::max<std::size_t>(row_limit() / (stream.max_rows + 1), 1);
  if (right.stream.max_rows > room) limit(right.stream, room);
  const std::string ending = full ? " full" : random_.one_in(3) ? fallback(stream, appended) : "";
  stream.pipe("join " + right.stream.as_operand() + on + ending);
  append(stream, appended);
  for (Field& column : stream.columns) column.type.optional |= full;
  stream.ordered = false;
  stream.max_rows =
      stream.max_rows * std::max<std::size_t>(right.stream.max_rows, 1) + (full ? right.stream.max_rows : 0);
}

void Generator::lookup_as_of(Stream& stream) {
  TimedSide right = choose_timed_side(stream);
  // Without an order, its ties would stop nearly every run.
  if (!right.stream.ordered && !dares()) sort(right.stream);
  right.clause.push_back(right.left + " >= " + right.appended[0].name);
  const std::string otherwise = dares() ? "" : random_.one_in(3) ? " else drop" : fallback(stream, right.appended);
  stream.pipe(
      fmt::format("lookup {} on {}{}", right.stream.as_operand(), list(random_.shuffled(right.clause)), otherwise));
  append(stream, right.appended);
}

}  // namespace cleave::tests::generator
