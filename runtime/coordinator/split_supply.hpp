#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/coordinator/turns.hpp"
#include "runtime/io/cutter.hpp"
#include "runtime/worker/reading/input_messages.hpp"

namespace cleave::worker {

/// The splits of one input in their order, whoever cuts them. Most come from its source. Where that gives a bundle of
/// whole files, a shard is ordered to cut it, and each piece that the shard offers is a split.
class SplitSupply {
 public:
  /// The `bad=` and `late=` under which rows were read. Those of a journal change where the job was resumed with
  /// others.
  struct Skips {
    bool bad_rows = false;
    bool late_rows = false;
    bool operator==(const Skips&) const = default;
  };
  /// What a split holds, or else the shard whose oldest piece it is.
  struct Lot {
    std::vector<io::Split> sections{};
    std::optional<std::size_t> holder{};
    Skips skips{};
  };
  using Order = std::function<void(std::size_t shard, message::CutBundle)>;

  /// `request` and `wake` are for the bundles that shards decline. It looks `depth` splits ahead for each shard.
  SplitSupply(std::unique_ptr<io::Source> source, io::SourceRequest request, io::Wake wake, std::size_t shards,
              std::size_t depth);

  /// Never waits.
  std::optional<Lot> take();
  /// Has the next few bundles cut, so that the shards work on many at once. False if it did nothing.
  bool look_ahead(const Turns& turns, const Order& order);
  void receive(message::Offer offer);
  void receive(const message::Decline& decline);

  /// No split is left to take.
  [[nodiscard]] bool ended() const { return failure_ || (entries_.empty() && source_->ended()); }
  /// Why the input cannot be read beyond the splits that were taken.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] io::Source& source() const { return *source_; }

 private:
  /// One thing that the source gave: a split, a bundle, or its failure.
  struct Entry {
    std::optional<io::Split> split{};
    std::optional<io::Bundle> bundle{};
    std::optional<std::size_t> shard{};  ///< That is to cut the bundle.
    std::size_t pieces = 0;              ///< Offered, and not yet taken.
    Skips skips{};
    bool declined = false;
    bool complete = false;  ///< No more pieces will come.
    std::optional<std::string> failure{};
  };

  bool pull();
  /// Adds the small splits that senders have waiting, as further sections.
  void gather(Lot& lot);
  std::optional<Lot> take_from(Entry& entry);
  std::optional<Lot> cut_here(Entry& entry);

  std::unique_ptr<io::Source> source_;
  io::SourceRequest request_;
  io::Wake wake_;
  std::size_t shards_;
  std::size_t depth_;
  std::deque<Entry> entries_;
  std::uint64_t first_id_ = 0;        ///< That of the first entry. They count up.
  std::uint64_t ordered_ = 0;         ///< No entry below this id awaits an order.
  std::uint64_t aligned_from_ = 0;    ///< The id after that of the last bundle which may give many pieces.
  std::size_t rotation_ = 0;          ///< Chooses a shard for a bundle whose splits' numbers cannot be foreseen.
  std::optional<io::Cutter> cutter_;  ///< Of the first entry, if that was declined.
  std::optional<std::string> failure_;
};

}  // namespace cleave::worker
