// Random uses of `rolling`.

#include <algorithm>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

void Generator::rolling(Stream& stream) {
  // The reference goes through the whole frame of each row.
  constexpr std::size_t most_timed_rows = 400;
  std::string head;
  if (random_.one_in(2)) {
    if (!stream.ordered) sort(stream);
    head = fmt::format("rolling {}", random_.pick({1, 2, 2, 3, 5, stream.max_rows <= most_timed_rows ? 50 : 8}));
  } else {
    sort_by_time(stream);
    if (stream.max_rows > most_timed_rows) stream.pipe(fmt::format("take {}", most_timed_rows));
    stream.max_rows = std::min(stream.max_rows, most_timed_rows * std::max<std::size_t>(stream.location.members, 1));
    head = fmt::format("rolling {} size {}s", time_column(stream), random_.pick({1, 3, 10, 60, 86'400}));
  }
  const Keys keys = choose_keys(stream);
  Stream summary = stream;
  aggregate(summary, head, keys, 1);
  stream.text = summary.text;
  append(stream, keys.computed);
  append(stream, {summary.columns.begin() + std::ssize(keys.all), summary.columns.end()});
}

}  // namespace cleave::tests::generator
