// Scans whose keys expire.

#include <algorithm>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

void Generator::scan_until(Stream& stream) {
  if (!counters_.empty() && 2 * stream.max_rows > row_limit()) return;
  std::string time = time_column(stream);
  // A window's bounds come first, and the end serves once the start is gone.
  const std::string before = stream.text;
  if (random_.one_in(5)) window(stream);
  if (stream.text == before) {
    sort_by_time(stream);
  } else {
    if (random_.one_in(2)) {
      stream.pipe("drop " + stream.columns[0].name);
      stream.columns.erase(stream.columns.begin());
    }
    time = stream.columns[0].name;
  }
  // Rows may leave their shards between the order and the scan, and some shards may be left with none.
  if (random_.one_in(4)) where(stream);
  if (random_.one_in(5)) number(stream);
  scan(stream);

  const auto later = [&] { return fmt::format("{} + {}s", time, random_.pick({0, 1, 2, 5, 10, 60, 86'400})); };
  const std::string choice = value({Bool}, stream.columns);
  const std::string other =
      random_.pick<std::string>({"null", time + " - 3s", later(), value({Time, {}, true}, stream.columns)});
  stream.text +=
      " until " + (random_.one_in(2) ? later() : fmt::format("(if {} then {} else {})", choice, later(), other));
  if (std::ranges::find(stream.columns, time, &Field::name)->type.optional || random_.one_in(4)) return;
  const std::string flag = stream.columns.emplace_back(Field{fresh("c"), {Bool}}).name;
  stream.text += " as " + flag;
  stream.has_own_order = true;
  if (random_.one_in(2) || 2 * stream.max_rows > row_limit()) return stream.pipe("where " + flag);
  stream.max_rows *= 2;
}

}  // namespace cleave::tests::generator
