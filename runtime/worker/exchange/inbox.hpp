#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/worker/mailbox.hpp"

namespace cleave::worker {

/// The bytes that a sender may have in flight for each of its receivers. Up to `sharers` receivers divide the credit.
/// More add to it, since smaller slices would not be worth their overhead.
inline std::size_t window_bytes(const Credit& credit, std::size_t receivers) {
  constexpr std::size_t sharers = 128;
  return std::max<std::size_t>(credit.exchange_bytes / std::min(receivers, sharers), 1);
}

/// Whether the launcher must merge the text of this Write stage by position: from several shards, or with restored
/// text.
inline bool is_merged(const plan::Plan& plan, const plan::Stage& stage) {
  return stage.positioned && (plan.recoverable || plan.locations[stage.location].shards > 1);
}

/// The bytes of one output that each shard may have in flight. Past `full_windows` shards it shrinks, which bounds the
/// launcher's memory: that merges all that has arrived at once.
inline std::size_t output_window(const Credit& credit, std::size_t shards) {
  constexpr std::size_t full_windows = 8;
  return window_bytes(credit, (shards + full_windows - 1) / full_windows);
}

/// The receiving end of one exchange or output. It holds each slice until that may be passed on, merging by position if
/// asked to. Dropping a slice is what returns its sender's credit.
///
/// Credit cannot deadlock a merge. Every receiver is told the same frontiers, and the sender with the lowest has sent
/// only rows below it. So each receiver can pass on its slices of those, and that sender gets all its receipts.
///
/// An *uneven* merge is one behind a stage whose shards each hold back rows of their own. The sender with the lowest
/// frontier may then need input that a sender without credit holds up. So rows that wait for a frontier give their
/// credit back, and a sender's watermarks speak only for its own rows.
class Inbox {
 public:
  using Senders = PeerRange;
  /// Adds to a sender's batch the columns that did not travel. Senders count from 0.
  using Completer = std::function<void(columns::Batch&, std::size_t sender)>;

  struct Release {
    std::vector<columns::Batch> batches{};
    std::optional<std::string> frontier{};
    std::optional<Ending> ending{};
    std::vector<std::int64_t> watermarks{};
  };

  Inbox(const Mailbox& mailbox, Senders senders, bool merges, Completer complete = {});

  /// Before the first message: it gets the rows that this stage sends, so its merge is uneven if that is.
  void serve(plan::StageId stage);

  /// Takes a message::Rows.
  void receive(Message message);
  /// In place of an ending from each sender, if it does not merge: all have ended, and sent it so many parcels, modulo
  /// 2^32. Some of those may be on their way.
  void end_after(std::uint32_t parcels, Ending ending);

  /// The next rows that may be passed on now, if any. After the ending, rows that still arrive are thrown away.
  std::optional<Release> release();

  /// Of rows with positions, from one sender or merged: those below this have all been released.
  [[nodiscard]] const std::string& frontier() const { return merges_ ? frontier_ : channels_.front().frontier; }
  /// The rows that it has not passed on.
  [[nodiscard]] std::vector<columns::Batch> held() const;
  /// Once it is done: gets ready for a loop's next round.
  void restart();

  /// Every sender has ended, and the ending has been released.
  [[nodiscard]] bool done() const { return ended_ && open_ == 0; }

 private:
  struct Unmerged {
    Message message;
    /// In an uneven merge, once its credit is back: its least value for each of the stage's watermarks.
    std::optional<std::vector<std::int64_t>> least{};
  };

  struct Channel {
    std::list<Unmerged> slices{};  ///< Only in a merge.
    std::string frontier{};
    std::optional<Ending> ending{};
    std::vector<std::int64_t> watermarks{};
  };

  Channel& take_marks(Message& message);
  Release release_as_they_came();
  [[nodiscard]] std::vector<std::int64_t> lowest_watermarks() const;
  Release release_merged();
  void keep_unmerged();
  [[nodiscard]] columns::Batch rows_of(const Message& message) const;

  const plan::Plan& plan_;
  transport::Peer first_;
  bool merges_;
  const plan::Stage* uneven_ = nullptr;  ///< The sending stage, if the merge is.
  Completer complete_;
  std::vector<Channel> channels_;
  std::size_t open_;
  /// Unless it merges: in the order of their coming. Their marks take effect as they are passed on.
  std::deque<Message> arrivals_;
  std::uint32_t parcels_ = 0;
  std::optional<std::uint32_t> last_parcel_;
  std::string frontier_;
  /// Watermarks by the frontier from which they hold. Unless the merge is uneven, a sender's watermark holds for all
  /// rows past its frontier, whoever sends them. So every receiver gets the same watermarks.
  std::map<std::string, std::vector<std::int64_t>> watermarks_;
  bool changed_ = false;
  bool cut_ = false;
  bool ended_ = false;
};

}  // namespace cleave::worker
