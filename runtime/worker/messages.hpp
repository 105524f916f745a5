#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/ir/tagged.hpp"
#include "runtime/io/source.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/worker/changes/round_cost.hpp"
#include "runtime/worker/checkpoints/chain.hpp"
#include "runtime/worker/loops/convergence.hpp"
#include "runtime/worker/reading/input_messages.hpp"
#include "runtime/worker/spans/span_news.hpp"
#include "runtime/worker/worker.hpp"
#include "runtime/worker/writing/writing_messages.hpp"

// What the processes of a job say to each other.
namespace cleave::worker {

/// How a stream ended. It is `Cut` when a failure upstream left rows out.
enum class Ending : std::uint8_t { Whole, Cut };

/// The watermark of a stream that has promised nothing yet.
inline constexpr std::int64_t earliest_time = std::numeric_limits<std::int64_t>::min();

/// How far an outermost loop has come.
struct LoopMark {
  bool started = false;
  std::int64_t counter = 0;        ///< The loop counter's value in the next round.
  bool goes_on = false;            ///< `repeat if` had a row in the round before.
  std::uint64_t quiet_rounds = 0;  ///< Of a loop over spans: how many in a row have had no rows.
  void serialize(auto& archive) {
    archive(tagged("started", started), tagged("counter", counter), tagged("goes_on", goes_on),
            tagged("quiet_rounds", quiet_rounds));
  }
};

/// The messages of the dataflow that a process has sent and received.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  bool operator==(const Traffic&) const = default;
  void serialize(auto& archive) { archive(sent, received); }
};

namespace message {

/// Where one receiver's rows are, in the bytes that follow a Rows.
struct SlicePlace {
  std::uint64_t receiver = 0;
  std::uint64_t rows = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  void serialize(auto& archive) { archive(receiver, rows, begin, end); }
};

/// The envelope of a parcel: the next part of an exchange or an output, from one sender to the receivers of one host.
struct Rows {
  plan::StageId stage = 0;
  std::string frontier{};  ///< No later row from this sender has position bytes below these.
  std::optional<Ending> ending{};
  std::vector<std::int64_t> watermarks{};  ///< For each of `Stage::watermarks`, or none before the first.
  bool uncombined = false;                 ///< As its batches are.
  bool unencoded = false;  ///< Of an output: these are its columns, and not the bytes that they are written as.
  bool relayed = false;  ///< The rows are those of many senders, and have the column of their numbers if there is one.
  std::vector<SlicePlace> slices{};
  void serialize(auto& archive) {
    archive(stage, frontier, ending, watermarks, uncombined, unencoded, relayed, slices);
  }
};

/// A parcel's receipt: all its receivers have passed their rows on. The sender writes it, and the network returns it.
struct CreditGrant {
  plan::StageId stage = 0;
  std::uint64_t host = 0;  ///< Among the sender's receiving hosts.
  std::uint64_t cost = 0;
  bool partial = false;  ///< The parcel was sent before it was full.
  void serialize(auto& archive) { archive(stage, host, cost, partial); }
};

/// A sender's last few rows, not yet routed: see relay.hpp.
struct RelayedRows {
  std::uint64_t rows = 0;
  std::string bytes{};
  void serialize(auto& archive) { archive(rows, bytes); }
};

/// The ends of some of an unordered exchange's senders, on their way through a Fold.
struct Ends {
  plan::StageId stage = 0;
  bool cut = false;
  /// How many parcels those senders sent each receiver, modulo 2^32. Zeros at the end are left out.
  std::vector<std::uint32_t> parcels{};
  bool of_all = false;
  std::vector<RelayedRows> relayed{};
  void serialize(auto& archive) { archive(stage, cut, parcels, of_all, relayed); }

  void absorb(const Ends& other) {
    cut |= other.cut;
    relayed.insert(relayed.end(), other.relayed.begin(), other.relayed.end());
    if (parcels.size() < other.parcels.size()) parcels.resize(other.parcels.size());
    for (std::size_t index = 0; index < other.parcels.size(); ++index) parcels[index] += other.parcels[index];
  }
};

/// Holds for the rows of every split that is confirmed after it. All shards get it, so an idle one holds nothing back.
struct InputWatermark {
  plan::StageId stage = 0;
  std::int64_t time = earliest_time;
  void serialize(auto& archive) { archive(stage, time); }
};

/// An input has no more splits; those without a confirmation do not count.
struct InputEnd {
  plan::StageId stage = 0;
  Ending ending = Ending::Whole;
  void serialize(auto& archive) { archive(stage, ending); }
};

/// A paced range has emitted a batch. The coordinator sends this back when it may emit another.
struct RangeBatch {
  plan::StageId stage = 0;
  std::uint64_t rows = 0;
  void serialize(auto& archive) { archive(stage, rows); }
};

struct Failed {
  plan::StageId stage = 0;
  operators::RowFault fault{};
  void serialize(auto& archive) { archive(stage, fault); }
};

/// Rows that a stage has dropped under `--skip-failures`.
struct Skipped {
  plan::StageId stage = 0;
  std::vector<operators::RowFault> rows{};  ///< Their `values` are JSON.
  std::uint64_t unlisted = 0;               ///< So many more, of which nothing but their number is needed.
  void serialize(auto& archive) { archive(stage, rows, unlisted); }
};

enum class LimitState : std::uint8_t { Open, Reached, Short };

/// How far a limit has come. It is `Short` if its input has ended before it had its rows.
struct LimitProgress {
  plan::StageId stage = 0;
  LimitState state = LimitState::Open;
  std::int64_t needed_below = 0;  ///< It has needed the source's rows below this position.
  std::string last_taken{};       ///< Once it is reached: the position bytes of its last row.
  void serialize(auto& archive) { archive(stage, state, needed_below, last_taken); }
};

/// To shard 0 of a running count: a shard's next runs of rows, each within one block.
struct RunSizes {
  struct Run {
    std::int64_t block = 0;
    std::int64_t rows = 0;
    void serialize(auto& archive) { archive(block, rows); }
  };
  plan::StageId stage = 0;
  std::vector<Run> runs{};
  std::int64_t block = std::numeric_limits<std::int64_t>::min();  ///< No later run of the shard is in a lower block.
  std::optional<Ending> ending{};
  void serialize(auto& archive) { archive(stage, runs, block, ending); }
};

/// The answer: how many rows of the whole stream come before each of the shard's oldest unanswered runs.
struct RunOffsets {
  plan::StageId stage = 0;
  std::vector<std::int64_t> offsets{};
  bool is_last = false;    ///< Runs that are still unanswered lie past a failure.
  std::int64_t total = 0;  ///< No later answer has a lower offset.
  void serialize(auto& archive) { archive(stage, offsets, is_last, total); }
};

/// Asks a shard what its stage makes of a left row with a hot key; without a row, only whether it could tell.
struct HotKeyQuestion {
  plan::StageId stage = 0;
  std::uint64_t number = 0;
  std::string row{};
  void serialize(auto& archive) { archive(stage, number, row); }
};

/// The columns that the stage appends to that row, once for each row that it makes of it. Empty if it makes none.
struct HotKeyAnswer {
  plan::StageId stage = 0;
  std::uint64_t number = 0;
  bool declined = false;
  std::string rows{};
  void serialize(auto& archive) { archive(stage, number, declined, rows); }
};

/// None of the stage's rows after this position is needed. An empty position means that no more rows are. To a
/// loop over live spans it says that the job drains.
struct Abandon {
  plan::StageId stage = 0;
  std::string position{};
  void serialize(auto& archive) { archive(stage, position); }
};

/// A shard has begun to put aside the rows of an ordered stage.
struct Defer {
  plan::StageId stage = 0;
  void serialize(auto& archive) { archive(stage); }
};

/// A worker gives one to a Fold when its part of a round is done.
struct Vote {
  std::size_t loop = 0;
  bool goes_on = false;  ///< Its part of `repeat if` had a row.
  bool cut = false;
  std::optional<Witness> witness{};  ///< Only in the last round that the range allows.
  bool of_all = false;
  RoundCost cost{};  ///< Of a loop that has a body for changes.
  SpanNews spans{};  ///< Of a loop over spans.
  void serialize(auto& archive) { archive(loop, goes_on, cut, witness, of_all, cost, spans); }

  void absorb(const Vote& other) {
    goes_on |= other.goes_on;
    cut |= other.cut;
    keep_least(witness, other.witness);
    cost.absorb(other.cost);
    spans.absorb(other.spans);
  }
};

/// The coordinator's question, and a worker's answer: the counter of the outermost loop that is running.
struct Round {
  std::optional<std::int64_t> counter{};
  void serialize(auto& archive) { archive(counter); }
};

/// The coordinator's request for a worker's counters, and the answer.
struct CountersReport {
  Counters counters{};
  void serialize(auto& archive) { archive(counters); }
};

/// A worker has received every end that was due to it, and sent its own.
struct Finished {
  Counters counters{};
  void serialize(auto& archive) { archive(counters); }
};

/// Every worker has finished, so this one may exit.
struct Dismiss {
  void serialize(auto& /*archive*/) {}
};

/// Opens a recoverable job. The worker restores its share, and then does nothing until Proceed.
struct Start {
  std::uint64_t generation = 0;
  std::vector<std::int64_t> first_splits{};  ///< By input.
  std::vector<LoopMark> loops{};
  std::string folder{};
  std::string attempt{};
  std::vector<Chain> chains{};  ///< With only the files that reach this worker.
  void serialize(auto& archive) { archive(generation, first_splits, loops, folder, attempt, chains); }
};

/// The worker has read its share, or else the launcher must read and write for it.
struct Restored {
  bool sees_folder = true;
  void serialize(auto& archive) { archive(sees_folder); }
};

/// A file of the worker's share is damaged.
struct Unreadable {
  std::string error{};
  void serialize(auto& archive) { archive(error); }
};

/// How many rows a stage holds of a replicated input.
struct Copy {
  plan::StageId stage = 0;
  std::uint64_t rows = 0;
  void serialize(auto& archive) { archive(stage, rows); }
};

/// Rows wait in a merge because some shards have come this far in a stage's order, and others have not.
struct Lead {
  plan::StageId origin = 0;
  std::size_t member = 0;
  std::string frontier{};
  void serialize(auto& archive) { archive(origin, member, frontier); }
};

/// Quiesce: pause whatever makes rows without new input, once it has caught up with the `leads`, and answer with Quiet
/// when there is nothing else to do.
struct Probe {
  std::vector<Lead> leads{};
  std::uint64_t number = 0;  ///< The answer repeats it. A worker that has had a later probe answers only that.
  bool holds = true;         ///< Otherwise nothing is paused, so the answer comes when the work has run out.
  void serialize(auto& archive) { archive(leads, number, holds); }
};

struct Quiet {
  Traffic traffic{};
  bool can_save = true;
  std::vector<LoopMark> loops{};
  std::vector<Copy> copies{};
  std::vector<Lead> leads{};
  std::uint64_t probe = 0;
  void serialize(auto& archive) { archive(traffic, can_save, copies, leads, loops, probe); }
};

/// Nothing is in flight: take a snapshot, with the replicated inputs of these stages, and do nothing until Proceed.
struct Save {
  std::vector<plan::StageId> copies{};
  void serialize(auto& archive) { archive(copies); }
};

struct Saved {
  void serialize(auto& /*archive*/) {}
};

/// Go on, and meanwhile file the snapshot, if there is one.
struct Proceed {
  void serialize(auto& /*archive*/) {}
};

/// For the launcher to put in the folder.
struct File {
  std::string name{};
  std::string bytes{};
  void serialize(auto& archive) { archive(name, bytes); }
};

/// The files of the worker's snapshot are on the disk, or have been sent. These are its part of the checkpoint.
struct Filed {
  std::vector<Chain> chains{};
  std::vector<std::string> broadcast{};
  void serialize(auto& archive) { archive(chains, broadcast); }
};

/// They could not be written.
struct Unwritten {
  std::string error{};
  void serialize(auto& archive) { archive(error); }
};

/// Saved rows that the launcher has read for the worker.
struct Part {
  RestoredPart part{};
  void serialize(auto& archive) { archive(part); }
};

/// Returns the credit that a Part or a File used.
struct PartTaken {
  std::uint64_t bytes = 0;
  void serialize(auto& archive) { archive(bytes); }
};

/// These do not count as Traffic.
using Recovery = std::variant<Start, Restored, Unreadable, Probe, Quiet, Save, Saved, Proceed, File, Filed, Unwritten,
                              Part, PartTaken>;

}  // namespace message

using Envelope =
    std::variant<message::Rows, message::CreditGrant, message::InputOrders, message::InputReport,
                 message::InputWatermark, message::InputEnd, message::Failed, message::Skipped, message::Abandon,
                 message::Vote, message::Round, message::CountersReport, message::Finished, message::Dismiss,
                 message::Recovery, message::Writing, message::LimitProgress, message::RunSizes, message::RunOffsets,
                 message::Ends, message::RangeBatch, message::Defer, message::HotKeyQuestion, message::HotKeyAnswer>;

}  // namespace cleave::worker
