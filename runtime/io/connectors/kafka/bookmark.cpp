#include "runtime/io/connectors/kafka/bookmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace cleave::io::kafka {

std::string spell_offsets(const Offsets& offsets) {
  std::string text;
  for (const std::int64_t offset : offsets) text.append(fmt::format_int(offset).c_str()) += ' ';
  return text;
}

Offsets offsets_in(const std::string& text) {
  std::istringstream numbers(text);
  return {std::istream_iterator<std::int64_t>(numbers), {}};
}

Bookmark Bookmark::open(Client& client, const std::optional<Cursor>& from) {
  const std::size_t partitions = client.count_partitions();
  if (from) {
    const std::size_t slash = from->place.find('/');
    Bookmark saved{offsets_in(from->place), offsets_in(from->place.substr(slash + 1))};
    if (saved.next.size() <= partitions) return saved;
    client.fail(fmt::format(
        "the topic had {} partitions and now has {}, so it is not the one that the job read; start a new job",
        saved.next.size(), partitions));
  }
  const std::int64_t start = start_of(client.address());
  const bool stops = stops_at_end(client.address());
  // The ends come first, so that a message which arrives meanwhile is not passed over for being the first of its time.
  Offsets ends = stops || start != earliest ? client.find_offsets(partitions, latest) : Offsets();
  Offsets next = start == latest ? ends : client.find_offsets(partitions, start);
  for (std::size_t partition = 0; partition < ends.size(); ++partition) {
    if (next[partition] < 0 || (stops && next[partition] > ends[partition])) next[partition] = ends[partition];
  }
  return {std::move(next), stops ? std::move(ends) : Offsets()};
}

Cursor Bookmark::cursor() const { return {spell_offsets(next) + '/' + spell_offsets(ends)}; }

}  // namespace cleave::io::kafka
