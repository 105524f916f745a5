#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/io/drafts/unit_writer.hpp"
#include "transport/network.hpp"

// What the processes say to each other about an output that is written in pieces. A piece is the text of a run of rows
// between which no other shard has a row.
namespace cleave::worker::writing {

/// That of every piece of a stream that has no blocks.
inline constexpr std::int64_t first_block = std::numeric_limits<std::int64_t>::min();

/// The coordinator's first message. A shard that cannot write the draft or the folder sends its text to the launcher,
/// as all do if there is neither.
struct Open {
  std::optional<io::DraftAddress> draft{};
  std::string folder{};
  bool prompt = false;  ///< A reader is waiting, so an idle shard reports whatever it has.
  void serialize(auto& archive) { archive(draft, folder, prompt); }
};

struct Piece {
  std::int64_t block = first_block;
  std::uint64_t size = 0;
  std::string text{};  ///< If the launcher carries it.
  std::string note{};  ///< If it is a row group.
  void serialize(auto& archive) { archive(block, size, text, note); }
};

/// A shard's next pieces.
struct Report {
  std::vector<Piece> pieces{};
  std::int64_t frontier = first_block;  ///< It will have no piece of a lower block.
  bool carried = false;                 ///< It does not write for itself.
  bool urgent = false;                  ///< It may soon stand still, unless its pieces are placed.
  bool last = false;
  bool cut = false;
  void serialize(auto& archive) { archive(pieces, frontier, carried, urgent, last, cut); }
};

/// Asks a shard for a Report as soon as its frontier has reached this block.
struct AskFrontier {
  std::int64_t block = first_block;
  void serialize(auto& archive) { archive(block); }
};

/// Where a piece goes in a draft.
struct Place {
  std::uint64_t offset = 0;
  std::uint64_t skipped = 0;  ///< Bytes at its start that are left out: the separator before the output's first row.
  std::uint64_t head = 0;     ///< So many of the next belong to a unit that another process has begun.
  transport::Peer owner = 0;  ///< Of that unit.
  bool operator==(const Place&) const = default;
  void serialize(auto& archive) { archive(offset, skipped, head, owner); }
};

/// A shard's oldest pieces that had no place have one.
struct Placed {
  std::uint64_t pieces = 0;
  std::vector<Place> places{};  ///< One for each, unless the launcher carries them.
  void serialize(auto& archive) { archive(pieces, places); }
};

/// For the owner of their units to write.
struct Fragments {
  std::vector<io::Fragment> fragments{};
  void serialize(auto& archive) { archive(fragments); }
};

/// Every piece has its place, or else the stream is cut and no more will get one.
struct End {
  bool cut = false;
  std::uint64_t size = 0;   ///< Of the draft.
  std::uint64_t owned = 0;  ///< How many of its bytes this shard is to have written, some of which may be on their way.
  void serialize(auto& archive) { archive(cut, size, owned); }
};

/// From each shard of a draft, after each snapshot and after the End: it has flushed what it had been given by then.
struct Flushed {
  std::vector<io::Receipt> receipts{};
  std::vector<io::Fragment> unfinished{};
  void serialize(auto& archive) { archive(receipts, unfinished); }
};

using News = std::variant<Open, Report, AskFrontier, Placed, Fragments, End, Flushed>;

}  // namespace cleave::worker::writing

namespace cleave::worker::message {

struct Writing {
  plan::StageId stage = 0;
  writing::News news{};
  void serialize(auto& archive) { archive(stage, news); }
};

}  // namespace cleave::worker::message
