#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/io/split.hpp"

// What a SplitAssigner and the shards that read its input say to each other.
//
// A split is one range of a file, or else holds bytes in *sections*, so that one split can have many small files. The
// positions of a section follow those of the one before.
namespace cleave::worker::message {

/// The shard's next split. Without sections, it is a piece that a shard has cut, and follows in a Piece.
struct AssignSplit {
  std::int64_t number = 0;
  std::vector<io::Split> sections{};
  void serialize(auto& archive) { archive(number, sections); }
};

/// What the rows of one section are judged by. The input's newest time follows theirs, but not above the ceiling.
struct SectionTimes {
  std::int64_t newest_before = 0;
  std::int64_t ceiling = 0;  ///< The newest time of the other sender that is furthest behind.
  std::int64_t first_stamp = 0;
  void serialize(auto& archive) { archive(newest_before, ceiling, first_stamp); }
};

/// The answer to a Summary, about the shard's oldest unconfirmed split: its rows count.
struct ConfirmSplit {
  std::int64_t next = 0;  ///< The number of the shard's split after this one.
  bool skips_late_rows = false;
  std::vector<SectionTimes> sections{};  ///< If the input has a watermark or stamps.
  void serialize(auto& archive) { archive(next, skips_late_rows, sections); }
};

/// The other answer: the shard guessed wrong, and must parse the split again from here.
struct CorrectStart {
  std::uint64_t start = 0;
  void serialize(auto& archive) { archive(start); }
};

/// The answer to a Fetch.
struct Served {
  std::int64_t number = 0;
  std::string bytes{};
  void serialize(auto& archive) { archive(number, bytes); }
};

/// Cut these files into pieces, after those of earlier orders, and hold the pieces until each is given a split.
struct CutBundle {
  std::uint64_t id = 0;
  io::Bundle bundle{};
  bool early = false;  ///< Other shards' files come first, so it pays to hold many pieces.
  void serialize(auto& archive) { archive(id, bundle, early); }
};

/// The oldest piece that the shard holds is this split, of that worker.
struct GivePiece {
  std::int64_t number = 0;
  std::size_t worker = 0;
  void serialize(auto& archive) { archive(number, worker); }
};

/// From the shard that has cut it. It may overtake its AssignSplit.
struct Piece {
  std::int64_t number = 0;
  std::vector<io::Split> sections{};
  void serialize(auto& archive) { archive(number, sections); }
};

using InputOrder = std::variant<AssignSplit, ConfirmSplit, CorrectStart, Served, CutBundle, GivePiece, Piece>;

/// All that one step of the coordinator has for a shard, in order.
struct InputOrders {
  plan::StageId stage = 0;
  std::vector<InputOrder> orders{};
  void serialize(auto& archive) { archive(stage, orders); }
};

struct SectionSummary {
  std::int64_t position = 0;                 ///< Its first.
  std::optional<std::int64_t> first_line{};  ///< As in its io::Split, like the next two.
  std::string name{};                        ///< Only with a `first_line`.
  bool counts_records = false;
  io::Cursor after{};
  std::uint64_t bytes = 0;
  io::Extent extent{};
  std::vector<io::BadRow> bad_rows{};
  io::Remarks remarks{};
  std::optional<io::HashedSpan> hashed{};  ///< Only in a job that takes checkpoints.
  std::int64_t newest = 0;                 ///< The newest time in its rows, if the input has a watermark.
  void serialize(auto& archive) {
    archive(position, first_line, name, counts_records, after, bytes, extent, bad_rows, remarks, hashed, newest);
  }
};

/// A shard has parsed a split, as far as the first row that stops the run. It thereby asks for one more.
struct Summary {
  std::int64_t number = 0;
  std::vector<SectionSummary> sections{};
  void serialize(auto& archive) { archive(number, sections); }
};

/// A shard's answer to ConfirmSplit, if the input has a watermark: the split's late rows.
struct LateRows {
  std::int64_t number = 0;
  std::vector<io::BadRow> rows{};
  void serialize(auto& archive) { archive(number, rows); }
};

/// The shard does not see the file of one of its splits, and needs these bytes of it.
struct Fetch {
  std::int64_t number = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  void serialize(auto& archive) { archive(number, begin, end); }
};

/// How far a shard has come with a CutBundle.
struct Offer {
  std::uint64_t id = 0;
  bool has_piece = false;  ///< It holds one more.
  bool last = false;
  std::optional<std::string> failure{};  ///< Why the files cannot be read beyond the last piece.
  void serialize(auto& archive) { archive(id, has_piece, last, failure); }
};

/// The shard does not see this file of a CutBundle, and so cuts none of them.
struct Decline {
  std::uint64_t id = 0;
  std::string file{};
  void serialize(auto& archive) { archive(id, file); }
};

/// The watermarks of an input that follows the clock at which a worker will have something to do. It may be any worker.
struct Due {
  std::vector<std::int64_t> watermarks{};
  void serialize(auto& archive) { archive(watermarks); }
};

struct InputReport {
  plan::StageId stage = 0;
  std::variant<Summary, LateRows, Fetch, Offer, Decline, Due> report{};
  void serialize(auto& archive) { archive(stage, report); }
};

}  // namespace cleave::worker::message
