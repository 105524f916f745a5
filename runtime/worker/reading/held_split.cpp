#include "runtime/worker/reading/held_split.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/io/broker.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/hashed_span.hpp"
#include "runtime/worker/exchange/batch_coalescer.hpp"

namespace cleave::worker {
namespace {

/// Many senders may give a few rows each, and every later stage pays for each batch.
void join_small(std::vector<columns::Batch>& batches) {
  BatchCoalescer coalescer;
  const auto keep = [&](std::vector<columns::Batch> joined) { std::ranges::move(joined, std::back_inserter(batches)); };
  for (columns::Batch& batch : std::exchange(batches, {})) {
    if (BatchCoalescer::is_small(batch)) {
      keep(coalescer.add(std::move(batch)));
    } else {
      keep(coalescer.release());
      batches.push_back(std::move(batch));
    }
  }
  keep(coalescer.release());
}

std::uint64_t bytes_read(const io::Split& section, const io::Extent& extent) {
  if (section.path.empty()) return section.bytes.size();
  // A range of messages is one of offsets.
  return io::broker_of(section.path) != nullptr ? extent.stop : section.end - section.begin;
}

}  // namespace

std::vector<message::SectionSummary> HeldSplit::parse(io::Parser& parser, std::optional<std::uint64_t> start) {
  batches.clear();
  packings.clear();
  extents.clear();
  left_out = 0;
  std::vector<message::SectionSummary> summaries;
  std::int64_t position = number * io::split_positions;
  const auto keep_rows = [&](io::ParsedSplit& parsed) {
    if (!parsed.packings.empty()) packings.resize(batches.size());
    std::ranges::move(parsed.packings, std::back_inserter(packings));
    std::ranges::move(parsed.batches, std::back_inserter(batches));
    left_out += parsed.left_out;
  };
  const auto summarise = [&](const io::Split& section, const io::Extent& extent, io::Remarks remarks) {
    extents.emplace_back(position, extent);
    summaries.push_back({.position = position,
                         .first_line = section.first_line,
                         .name = section.first_line ? section.name : "",
                         .counts_records = section.counts_records,
                         .after = {section.after.place, section.path.empty() ? section.after.offset : extent.stop},
                         .bytes = bytes_read(section, extent),
                         .extent = extent,
                         .remarks = std::move(remarks),
                         .hashed = section.hashed});
  };
  summaries.reserve(sections.size());
  for (std::span<const io::Split> rest = sections; !rest.empty();) {
    const std::span<const io::Split> some = rest.first(io::Parser::count_joinable(rest));
    rest = rest.subspan(some.size());
    if (auto joint = some.size() > 1 ? parser.parse_jointly(some, position) : std::nullopt) {
      keep_rows(joint->parsed);
      for (std::size_t place = 0; place < some.size(); ++place) {
        const std::int64_t lines = joint->lines[place];
        summarise(some[place], {0, some[place].bytes.size(), lines, lines}, joint->parsed.remarks);
        position += lines;
      }
      continue;
    }
    for (const io::Split& section : some) {
      io::ParsedSplit parsed = parser.parse(section, position, start, file());
      keep_rows(parsed);
      summarise(section, parsed.extent, std::move(parsed.remarks));
      summaries.back().bad_rows = std::move(parsed.bad_rows);
      if (parsed.stopped) return summaries;
      // The last line may lack its line break.
      position += std::max(parsed.extent.lines + 1, parsed.extent.records);
    }
  }
  if (sections.size() > 1 && batches.size() > 1 && packings.empty()) join_small(batches);
  return summaries;
}

columns::Batch HeldSplit::unpack(columns::Batch batch, std::size_t place) const {
  return place < packings.size() ? packings[place].unpack(std::move(batch)) : std::move(batch);
}

io::HashedSpan HeldSplit::hash(const io::Extent& extent) const {
  const io::Split& range = sections.front();
  const std::unique_ptr<io::StoredFile> opened = file() == nullptr ? io::open_file_of(range) : nullptr;
  const io::StoredFile& stored = opened ? *opened : *file();
  const std::uint64_t sum = io::hash_span(stored, extent.start, extent.stop);
  stored.require_unchanged();
  return {range.after.number(), extent.start, extent.stop, sum};
}

void HeldSplit::copy_texts(io::Parser& parser, std::span<io::BadRow> rows) const {
  while (!rows.empty()) {
    const auto after =
        std::ranges::upper_bound(extents, rows.front().position, {}, &std::pair<std::int64_t, io::Extent>::first);
    const auto end =
        after == extents.end() ? rows.end() : std::ranges::lower_bound(rows, after->first, {}, &io::BadRow::position);
    const auto section = static_cast<std::size_t>(after - extents.begin()) - 1;
    parser.copy_texts(sections[section], extents[section].first, extents[section].second, {rows.begin(), end}, file());
    rows = {end, rows.end()};
  }
}

}  // namespace cleave::worker
