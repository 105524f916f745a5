#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/coordinator/split_assigner.hpp"
#include "runtime/io/format.hpp"
#include "runtime/worker/writing/pieces.hpp"

namespace cleave::worker {

/// How far a draft had come at a checkpoint. It is a stored format.
struct DraftMark {
  std::string kept{};                      ///< From `Draft::keep`.
  std::optional<std::uint64_t> size{};     ///< Where the next piece goes, once there has been one.
  bool ended = false;                      ///< What stands around the rows is written too.
  std::vector<io::Fragment> unfinished{};  ///< Bytes before `size` that no writer could write yet.
  void serialize(auto& archive) {
    archive(tagged("kept", kept), tagged("size", size), tagged("ended", ended), tagged("unfinished", unfinished));
  }
};

/// Gives the pieces of one output their places in its draft, by a running sum of their sizes, and has the header and
/// the footer written. A unit belongs to the writer of its first byte. The launcher is one of the writers: of the
/// pieces that it carries, and of the units that a checkpoint left unfinished.
class DraftPlacer {
 public:
  /// The draft has what the mark says was kept.
  DraftPlacer(CoordinatorContext& context, plan::StageId stage, io::Draft& draft, io::Framing framing, DraftMark mark);

  /// The place of the next piece, which a shard writes.
  writing::Place place(transport::Peer writer, std::uint64_t size);
  /// Writes the next piece for a shard that cannot.
  void carry(std::string text);
  /// Sends the shards what those two have handed them.
  void send() { own_.send(); }
  void receive(writing::Fragments handed);
  void receive(writing::Flushed flushed);

  /// After the last piece, and while it is not saving. Tells the shards.
  void end();
  /// After `end`: true once every writer has flushed, and the sink can be closed. It is not called again then.
  bool finish();

  /// The job stands still, and the shards are taking their snapshots.
  void save();
  [[nodiscard]] bool is_saving() const { return !ended_ && awaited_ != 0; }
  /// As it stood at `save`. Call it once, when it is no longer saving.
  DraftMark take_mark() { return std::move(saved_); }

 private:
  void begin(transport::Peer writer);
  /// Has the owner of the open unit write these bytes next.
  void append(std::string bytes);
  void hand(transport::Peer writer, io::Fragment fragment);
  void await_flushes();

  CoordinatorContext& context_;
  plan::StageId stage_;
  io::Draft& draft_;
  io::Framing framing_;
  std::uint64_t heading_bytes_;
  io::Units units_;
  PieceWriter own_;
  transport::Peer launcher_;

  std::optional<std::uint64_t> size_;
  bool framed_;         ///< The footer and the heading have their writers.
  bool ended_ = false;  ///< The shards have been told so.
  transport::Peer first_owner_;
  transport::Peer open_owner_;                      ///< Of the unit in which the last piece ends.
  std::map<transport::Peer, std::uint64_t> owned_;  ///< The bytes that each writer has been given.
  std::size_t awaited_ = 0;                         ///< Shards that have yet to flush.
  std::uint64_t copied_bytes_ = 0;                  ///< Of the draft's, those that have been counted.
  DraftMark saved_;
};

}  // namespace cleave::worker
