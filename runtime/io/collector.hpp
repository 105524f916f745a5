#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/condition.hpp"
#include "planner/ir/type.hpp"
#include "runtime/io/filters/row_filter.hpp"
#include "runtime/io/split.hpp"

// What the decoders of all formats fill.
namespace cleave::io {

/// The fields of an input, and which of them the job reads. A field that is not needed still makes a row bad if its
/// value does not fit, but its column may hold any valid cells.
struct Projection {
  std::vector<ir::Field> fields;
  std::vector<bool> needed;
  ir::Condition wanted{};                ///< Good rows that do not meet it may be left out.
  std::vector<KeyFilter> key_filters{};  ///< So may those that fail any of these.
  bool packs = false;                    ///< Whether a batch may come with a Packing.
};

/// Gathers the batches and the bad rows of one split.
class Collector {
 public:
  Collector(const Projection& projection, RowFilter& filter, bool skips_bad_rows, std::int64_t base);

  const std::vector<ir::Field>& fields;
  const std::vector<bool>& needed;
  const ir::Condition& wanted;
  RowFilter& filter;  ///< Of the projection. It lasts as long as the decoder, or is replaced between splits.
  const bool packs;
  const bool skips_bad_rows;
  const std::int64_t base;
  /// Rows that a batch may have.
  const std::size_t capacity;
  /// How far the decoder has come.
  std::int64_t lines = 0;
  std::int64_t records = 0;
  /// For each field, whether a record has had its key. Empty if the format has no keys.
  std::vector<std::uint8_t> keyed;

  /// As `make_empty_batch`, with room for the positions too.
  [[nodiscard]] columns::Batch make_batch(std::size_t rows, const columns::Owner& texts) const;
  /// In any order among the rows of the batch in hand. A row keeps the first reason given.
  void reject(BadRow row);
  /// In order. The split keeps the first of each text.
  void notice(std::int64_t position, std::int64_t line, std::string_view text);
  /// Takes the batch in hand without its rejected rows, and without any after one that stops the run.
  /// It may be packed only if the collector `packs`, and none of its rows is rejected.
  void add(columns::Batch batch, Packing packing = {});
  /// Counts good rows that the filter has left out.
  void leave_out(std::size_t rows) { parsed_.left_out += rows; }
  /// Whether a row of the batch in hand has been rejected.
  [[nodiscard]] bool has_rejected() const { return !pending_.empty(); }
  /// No later row is of use.
  [[nodiscard]] bool stopped() const { return stopped_; }

  ParsedSplit finish(std::uint64_t start, std::uint64_t stop) &&;

 private:
  ParsedSplit parsed_;
  std::map<std::int64_t, BadRow> pending_;  ///< By position.
  std::set<std::string, std::less<>> noticed_;
  bool stopped_ = false;
};

}  // namespace cleave::io
