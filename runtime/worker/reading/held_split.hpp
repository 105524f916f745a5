#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/io/parser.hpp"
#include "runtime/io/served_range.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::worker {

/// A split on its shard, from its assignment until its rows have been emitted.
struct HeldSplit {
  std::int64_t number = 0;
  std::vector<io::Split> sections{};
  std::optional<io::ServedRange> served{};   ///< If it is a range of a file that the shard does not see.
  std::shared_ptr<io::StoredFile> remote{};  ///< If it is a range of a file on a server, until it is confirmed.
  bool awaits_bytes = false;

  std::vector<columns::Batch> batches{};
  std::vector<io::Packing> packings{};  ///< Of the leading batches.
  std::uint64_t left_out = 0;           ///< Rows that were read and are not wanted, until they are counted.
  /// The first position and the extent of each section that is parsed.
  std::vector<std::pair<std::int64_t, io::Extent>> extents{};

  std::int64_t next = 0;  ///< Once it is confirmed: the number of the shard's next split.
  std::size_t emitted = 0;
  std::int64_t watermark = earliest_time;  ///< Takes effect once the split has been emitted.
  std::optional<std::int64_t> stops_at{};  ///< The position of a late row that stops the run.

  /// Null if the parser is to open it.
  [[nodiscard]] const io::StoredFile* file() const { return served ? &*served : remote.get(); }
  /// Replaces the batches, as far as the first row that stops the run. `start` replaces the guess of a range. Throws
  /// io::ServedRange::Wanting.
  std::vector<message::SectionSummary> parse(io::Parser& parser, std::optional<std::uint64_t> start);
  /// Gives a batch its missing columns. It is the one that has, or had, this place.
  [[nodiscard]] columns::Batch unpack(columns::Batch batch, std::size_t place) const;
  /// Of a range that was parsed to this extent.
  [[nodiscard]] io::HashedSpan hash(const io::Extent& extent) const;
  /// Gives each of these rows, which are in order, its text.
  void copy_texts(io::Parser& parser, std::span<io::BadRow> rows) const;
};

}  // namespace cleave::worker
