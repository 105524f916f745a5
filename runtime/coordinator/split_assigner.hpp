#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/checkpoint/metadata.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/coordinator/dropped_rows.hpp"
#include "runtime/coordinator/failed_row_log.hpp"
#include "runtime/coordinator/failures.hpp"
#include "runtime/coordinator/limits.hpp"
#include "runtime/coordinator/section_starts.hpp"
#include "runtime/coordinator/sender_times.hpp"
#include "runtime/coordinator/split_supply.hpp"
#include "runtime/coordinator/switchboards.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/io/warnings.hpp"
#include "runtime/worker/mailbox.hpp"

namespace cleave::worker {

/// What the parts of the coordinator share.
struct CoordinatorContext {
  const plan::Plan& plan;
  plan::Layout layout;
  Credit credit;
  Mailbox mailbox;
  Progress progress{};
  std::vector<Failure> failures{};
  Limits limits{plan};
  std::unique_ptr<io::Sink> rejects{};
  Switchboards switchboards{};
  std::optional<FailedRowLog> failed_rows{};  ///< From the start of the coordinator.
  bool owes_first_bad = false;                ///< A live job reports the first row that it skips of each kind.
  bool owes_first_late = false;
  bool held = false;                          ///< No split is assigned, since the job is quiescing for a checkpoint.
  bool defers_ends = false;                   ///< No live input ends, until a last checkpoint has been taken.
  std::optional<std::uint64_t> pause_rows{};  ///< See Coordinator::pause_reading_at.

  [[nodiscard]] bool reading_paused() const { return pause_rows && progress.rows_read >= *pause_rows; }
};

using checkpoint::InputMark;

/// Deals one input's splits to the shards that ask, and checks their summaries in order. A shard guesses where the
/// first record of its range starts. The guess is confirmed here if the split before stopped there, and only then do
/// the rows count and their lines get numbers. It serves the bytes of a file to a shard that does not see it.
class SplitAssigner {
 public:
  SplitAssigner(CoordinatorContext& context, plan::StageId stage, std::unique_ptr<io::Source> source,
                const io::Bindings& bindings, const io::Wake& wake);

  [[nodiscard]] InputMark mark() const;
  /// What the shards have hashed of the splits that were confirmed since the last call.
  std::vector<io::HashedSpan> take_hashed() { return std::exchange(hashed_, {}); }
  /// Before the first step, with a source that goes on from the mark's cursor.
  void restore(const InputMark& mark);

  /// The skipped rows that are not counted yet, since they may lie beyond a limit.
  DroppedRows& uncounted() { return uncounted_; }

  bool step();
  void receive(transport::Peer from, message::InputReport report);
  [[nodiscard]] std::size_t input() const { return input_number_; }
  [[nodiscard]] bool is_live() const { return live_; }
  /// A pipe or a file with `live=yes`, which may end without being stopped.
  [[nodiscard]] bool is_live_file() const { return is_live_file_; }
  /// It is spent because its source has given all that it has.
  [[nodiscard]] bool is_read_whole() const { return pending_.empty() && supply_.ended() && !supply_.failure(); }
  /// While it does, only a failure or a `cut` ends it.
  void hold_end(bool holds) { holds_end_ = holds; }
  [[nodiscard]] bool waits_to_end() const { return holds_end_ && !ended_ && is_read_whole(); }
  void stop() { supply_.source().stop(); }
  /// All of its splits are confirmed, and no more will come.
  [[nodiscard]] bool is_spent() const { return ended_ || (pending_.empty() && supply_.ended()); }
  /// Whether shards have rows of it in hand, or are about to get some.
  [[nodiscard]] bool has_rows_to_give() {
    return !is_spent() && (is_stored_ || !pending_.empty() || !unsettled_.empty() || supply_.source().expects_rows());
  }
  /// After the splits that are confirmed, if the input has one.
  [[nodiscard]] std::int64_t watermark() const { return times_.watermark(); }
  [[nodiscard]] InputProgress progress() const { return times_.progress(input_number_, supply_.source().backlogs()); }
  /// While it gives way, it deals no split. True if that is a change.
  bool give_way(bool gives_way) { return std::exchange(gives_way_, gives_way) != gives_way; }
  /// Ends the input after the splits that are confirmed.
  void cut();
  /// Completes "in the row ..." for the row at a position. Nothing if the input is live and has forgotten that split.
  [[nodiscard]] std::optional<std::string> name_row(std::int64_t position) const;

 private:
  /// What is kept of a section until its turn comes, or of a mark, which goes to no shard.
  struct Arrived {
    io::Arrival arrival{};
    std::string name{};  ///< Of a mark, as is the next.
    io::Cursor after{};
  };

  /// A split that is dealt, and not yet confirmed.
  struct Pending {
    std::size_t shard = 0;
    std::optional<io::Split> range{};  ///< If it is one.
    std::optional<message::Summary> summary{};
    bool parsed_once = false;
    bool is_trusted = false;  ///< Its shard has had the confirmation along with it.
    bool skips_bad_rows = false;
    bool skips_late_rows = false;
    std::vector<Arrived> arrived{};  ///< Its sections, and the marks among and after them. Empty for a bundle's piece.
  };

  /// A confirmed split whose dropped rows are not all known yet.
  struct Unsettled {
    std::vector<io::BadRow> bad_rows{};
    std::optional<std::vector<io::BadRow>> late_rows{};
    bool skips_late_rows = false;
  };

  void take(std::size_t shard, message::Summary& summary);
  void take(std::size_t shard, message::LateRows& late);
  void take(std::size_t shard, message::Fetch& fetch);
  void take(std::size_t shard, message::Offer& offer);
  void take(std::size_t shard, message::Decline& decline);
  void take(std::size_t shard, message::Due& due);
  void note_unseen(std::size_t shard, const std::string& file);

  bool assign();
  /// Whether the split that was just dealt is certain to be confirmed, whatever its summary says.
  [[nodiscard]] bool may_trust(const Pending& pending) const;
  /// Takes the marks out of a lot. Those that no unconfirmed rows precede take effect at once.
  std::vector<Arrived> take_arrivals(std::vector<io::Split>& sections);
  void take_mark(const Arrived& mark);
  /// Moves the senders' times past the oldest pending split.
  std::vector<message::SectionTimes> take_times(const std::vector<message::SectionSummary>& sections);
  /// Tells a live source whom to read first, and when time must next move on.
  void advise_source();
  bool look_ahead();
  bool check_next_summary();
  void confirm(message::SectionSummary& section, bool skips_bad_rows);
  bool settle();
  [[nodiscard]] const SectionStarts::Start& start_of(const io::BadRow& row) const;
  /// Orders wait for the end of the step, so that each shard gets its own in one message.
  void order(std::size_t shard, message::InputOrder order) { orders_[shard].push_back(std::move(order)); }
  void send_orders();
  void tell_shards(const Envelope& envelope);
  void fail(std::int64_t position, std::string message);
  void end(Ending ending);

  CoordinatorContext& context_;
  plan::StageId stage_;
  std::size_t input_number_;
  const ir::Input& input_;
  bool live_;
  bool is_stored_;  ///< It is live, but its rows are all there, as in a file.
  bool is_live_file_;
  transport::Peer first_shard_;
  std::size_t shards_;
  bool fixed_turns_;
  SplitSupply supply_;
  Turns turns_;
  io::Warnings warnings_;
  std::map<std::size_t, std::vector<message::InputOrder>> orders_;  ///< By shard.
  std::deque<Pending> pending_;
  std::int64_t confirmed_splits_ = 0;  ///< How many splits are confirmed.
  SectionStarts starts_;
  std::deque<Unsettled> unsettled_;  ///< The latest confirmed splits, oldest first.
  DroppedRows uncounted_;
  SenderTimes times_;
  std::int64_t announced_ = earliest_time;                ///< The last watermark that was sent.
  std::map<std::size_t, std::vector<std::int64_t>> due_;  ///< What each worker has last said.
  std::optional<std::int64_t> advised_due_;
  std::optional<io::Pace> advised_pace_;
  std::optional<io::Cursor> cursor_;  ///< The source's position after the confirmed splits.
  std::vector<io::HashedSpan> hashed_;
  bool has_stepped_ = false;
  bool gives_way_ = false;
  bool holds_end_ = false;
  bool ended_ = false;
};

}  // namespace cleave::worker
