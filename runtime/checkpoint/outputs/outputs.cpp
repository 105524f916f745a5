#include "runtime/checkpoint/outputs/outputs.hpp"

#include <algorithm>
#include <map>

#include "planner/ir/period.hpp"
#include "runtime/checkpoint/outputs/ledger.hpp"
#include "runtime/checkpoint/outputs/live_file.hpp"
#include "runtime/checkpoint/outputs/spool.hpp"
#include "runtime/checkpoint/relay.hpp"
#include "runtime/checkpoint/store_folder.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/lent_memory.hpp"
#include "runtime/io/row_groups.hpp"

namespace cleave::checkpoint {
namespace {

std::vector<io::SinkRequest> requests_of(const plan::Plan& plan, const io::Bindings& bindings) {
  const bool live = bindings.is_live();
  std::vector<io::SinkRequest> requests;
  requests.reserve(plan.outputs.size() + 1);
  for (const ir::Output& output : plan.outputs) {
    requests.push_back({bindings.sinks[requests.size()], output.fields, live});
  }
  if (!bindings.rejects.empty()) {
    requests.push_back({.address = bindings.rejects, .fields = {}, .grows = live, .plain = true});
  }
  return requests;
}

bool seals_files(const io::SinkRequest& request) { return ir::period_among(request.fields).has_value(); }

/// A format that counts or indexes its rows cannot be passed on row by row, nor can gzip that is packed to the same
/// bytes every time.
bool is_stream(const io::SinkRequest& request) {
  if (seals_files(request) || io::broker_of(request.address) != nullptr) return true;
  return !io::writes_file(request) && !io::is_table(request.address) && !io::framing_of(request).heading &&
         (request.plain || !io::has_row_groups(request.address, request.fields)) &&
         (request.grows || io::codec_of(io::target_of(request)) == nullptr);
}

bool is_ordered(const plan::Plan& plan, std::size_t output) {
  return std::ranges::all_of(plan.stages, [output](const plan::Stage& stage) {
    const auto* const write = std::get_if<plan::Write>(&stage.action);
    return write == nullptr || write->output != output || stage.positioned;
  });
}

/// The language fixes an output's rows, whatever the shard count and however its inputs interleave, and a live job
/// emits none that a later row could change. So the journals decide every stream of a live job, but for these:
/// - the lines of the rejects, which no ledger can tell apart;
/// - partitions, whose files are fixed by a checkpoint;
/// - rows without an order for a broker, whose sink finds its rows there by their positions.
bool is_released_early(const io::SinkRequest& request, bool ordered) {
  return request.grows && !request.plain && !seals_files(request) && is_stream(request) &&
         (ordered || io::broker_of(request.address) == nullptr);
}

}  // namespace

struct Outputs::State {
  /// One output: a live job's file, or else a spool.
  struct Lane {
    std::string target;
    std::unique_ptr<LiveFile> live;
    std::unique_ptr<Spool> spool;
    std::unique_ptr<Ledger> ledger;  ///< If the spool's bytes cannot tell what a replay repeats.
    const Spool* follows = nullptr;  ///< The output before it on the same descriptor.
    io::Draft* draft = nullptr;      ///< The shards write it, and the spool stays empty.
    bool seals = false;
    bool early = false;         ///< A sync of the journals releases its rows.
    std::uint64_t covered = 0;  ///< The spool's length at the last `cover`.

    [[nodiscard]] bool has_turn() const { return follows == nullptr || follows->drained(); }

    void pump() const {
      if (ledger && spool->has_rows_to_play()) ledger->log().write_out();
      spool->pump();
    }
  };

  class Inlet final : public io::Sink {
   public:
    Inlet(State& state, Lane& lane) : state_(state), lane_(lane) {}
    ~Inlet() override { state_.relay.aim({}); }

    [[nodiscard]] columns::Batch without_repeats(columns::Batch rows) override {
      if (lane_.ledger) rows = lane_.ledger->without_owed(std::move(rows));
      return rows;
    }

    void write(std::string rows) override {
      ensure(!state_.finished, "no rows come once the outputs are being drained");
      if (lane_.live) return lane_.live->write(std::move(rows));
      lane_.spool->write(std::move(rows));
      // No replay makes the rows of a drain again, so they would be owed for ever.
      if (lane_.ledger && !state_.await_commit) lane_.ledger->add(lane_.spool->length());
    }

    void reach(std::int64_t split) override {
      if (lane_.spool) lane_.spool->reach(split);
    }

    [[nodiscard]] bool full() override {
      if (!lane_.spool || !lane_.has_turn()) return false;
      lane_.pump();
      return lane_.spool->backed_up() && !state_.suspending;
    }

    io::Draft* share_draft(const io::Sharing& sharing) override {
      const bool is_untouched = lane_.spool && lane_.spool->is_untouched();
      return lane_.draft = is_untouched ? lane_.spool->sink().share_draft(sharing) : nullptr;
    }

    /// A worker may yet be lost, and the next attempt then writes again.
    void close() override {}

    [[nodiscard]] bool drained() override {
      state_.finish();
      state_.pump();
      return !lane_.spool || lane_.spool->drained();
    }

    void commit() override {
      if (lane_.live) return lane_.live->file().sync();
      lane_.spool->sink().commit();
    }

   private:
    State& state_;
    Lane& lane_;
  };

  void finish() {
    if (std::exchange(finished, true)) return;
    for (Lane& lane : lanes) {
      if (lane.live) lane.live->file().end();
      if (lane.seals && await_commit) {
        await_commit();
        lane.spool->suspend();
      } else if (lane.spool) {
        lane.spool->finish();
      }
    }
  }

  void pump() {
    for (const Lane& lane : lanes) {
      if (lane.spool && lane.has_turn()) lane.pump();
    }
  }

  Relay relay;
  std::vector<Lane> lanes;
  std::function<void()> await_commit;  ///< Set once the job is being drained.
  bool started = false;
  bool suspending = false;
  bool finished = false;
  bool upgraded = false;  ///< And no checkpoint has been taken since.
};

Outputs::Outputs(const std::filesystem::path& folder, const plan::Plan& plan, const io::Bindings& bindings, bool resume,
                 bool replaces, const std::vector<std::size_t>& numbers)
    : state_(std::make_unique<State>()) {
  const std::vector<io::SinkRequest> requests = requests_of(plan, bindings);
  io::check_sinks(requests);
  const io::Wake wake = [&relay = state_->relay] { relay.wake(); };
  std::vector<State::Lane>& lanes = state_->lanes;
  lanes.resize(requests.size());
  const auto name_of = [&](std::size_t index) { return Folder::output_name(numbers.empty() ? index : numbers[index]); };
  std::vector<io::SinkRequest> spooled;
  std::map<int, const Spool*> last_on_descriptor;
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const io::SinkRequest& request = requests[index];
    if (request.grows && io::writes_file(request) && !seals_files(request)) continue;
    State::Lane& lane = lanes[index];
    lane.target = io::target_of(request);
    lane.seals = seals_files(request);
    const std::string name = name_of(index);
    const bool ordered = is_ordered(plan, index);
    lane.early = is_released_early(request, ordered);
    const bool replies = lane.early && io::Address(request.address).option("to").has_value();
    lane.spool = std::make_unique<Spool>(folder, name, is_stream(request), resume && !replies, wake);
    // The library's callback is promised each row once, and these bytes depend on how the rows fall into batches.
    const bool in_batches = !request.plain && io::encodes_batches(request.address);
    if (in_batches) lane.spool->forbid_repeats();
    if (lane.early) lane.spool->prepare_early_release(replies);
    if (lane.early && (in_batches || !ordered)) {
      lane.ledger = std::make_unique<Ledger>(folder, name + "-rows", resume && !replies);
      if (replies) lane.ledger->log().leave_unsynced();
    }
    spooled.emplace_back(request).resumption = lane.spool->resumption();
    if (const auto shared = io::shared_descriptor(request)) {
      lane.follows = std::exchange(last_on_descriptor[*shared], lane.spool.get());
    }
  }
  std::vector<std::unique_ptr<io::Sink>> sinks = io::open_sinks(spooled, wake);
  auto sink = sinks.begin();
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    if (lanes[index].spool) {
      lanes[index].spool->attach(std::move(*sink++));
    } else {
      lanes[index].live = std::make_unique<LiveFile>(requests[index], folder / name_of(index), resume, replaces);
    }
  }
}

Outputs::~Outputs() = default;

std::vector<std::unique_ptr<io::Sink>> Outputs::write_from(const std::optional<Lengths>& lengths, io::Wake wake,
                                                           const Crcs& crcs, const Ledgers& ledgers) {
  ensure(!state_->finished, "no attempt starts once the outputs are being drained");
  std::vector<std::unique_ptr<io::Sink>> sinks;
  sinks.reserve(state_->lanes.size());
  for (State::Lane& lane : state_->lanes) {
    const std::uint64_t length = lengths ? lengths->at(sinks.size()) : 0;
    if (lane.live) lane.live->go_back(length, crcs.empty() ? std::nullopt : std::optional(crcs.at(sinks.size())));
    if (lane.spool) lane.spool->go_back(length);
    if (lane.ledger) {
      lane.spool->pass_played();
      lane.ledger->go_back(sinks.size() < ledgers.size() ? ledgers[sinks.size()] : LedgerMark{length},
                           lane.spool->length());
    }
    sinks.push_back(std::make_unique<State::Inlet>(*state_, lane));
  }
  state_->started = true;
  state_->pump();
  state_->relay.aim(std::move(wake));
  // A wake may have come while there was no attempt to take it.
  state_->relay.wake();
  return sinks;
}

Outputs::Lengths Outputs::lengths() const {
  Lengths lengths;
  lengths.reserve(state_->lanes.size());
  for (const State::Lane& lane : state_->lanes)
    lengths.push_back(lane.live ? lane.live->file().length() : lane.spool->length());
  return lengths;
}

Outputs::Crcs Outputs::crcs() const {
  Crcs crcs;
  crcs.reserve(state_->lanes.size());
  for (const State::Lane& lane : state_->lanes) crcs.push_back(lane.live ? lane.live->file().crc() : 0);
  return crcs;
}

Outputs::Ledgers Outputs::mark_ledgers() {
  const bool forgives = std::exchange(state_->upgraded, false);
  Ledgers marks;
  for (const State::Lane& lane : state_->lanes) {
    if (lane.ledger && forgives) lane.ledger->forgive();
    const std::uint64_t length = lane.spool ? lane.spool->length() : 0;
    marks.push_back(lane.ledger ? lane.ledger->mark(length) : LedgerMark{length});
  }
  return marks;
}

void Outputs::note_upgrade() { state_->upgraded = true; }

void Outputs::sync() {
  for (const State::Lane& lane : state_->lanes) {
    if (lane.live) lane.live->file().sync();
    if (lane.ledger) lane.ledger->log().sync();
    if (lane.spool) lane.spool->sync();
    if (lane.draft != nullptr) lane.draft->sync();
  }
}

void Outputs::commit(const Lengths& lengths, const Lengths& oldest, const Ledgers& oldest_ledgers) {
  for (std::size_t index = 0; index < state_->lanes.size(); ++index) {
    const State::Lane& lane = state_->lanes[index];
    if (lane.spool) lane.spool->commit(lengths.at(index), oldest.at(index));
    if (lane.ledger && index < oldest_ledgers.size()) lane.ledger->forget_before(oldest_ledgers[index]);
  }
  state_->pump();
}

void Outputs::cover(GroupCommit& group_commit) {
  for (State::Lane& lane : state_->lanes) {
    if (!lane.early || state_->await_commit) continue;
    if (lane.spool->length() != lane.covered) group_commit.write_clocks();
    lane.covered = lane.spool->length();
    lane.spool->cover(group_commit.written());
  }
}

void Outputs::release(GroupCommit& group_commit) {
  for (const State::Lane& lane : state_->lanes) {
    if (lane.early) lane.spool->release(group_commit);
  }
}

void Outputs::note_drain(std::function<void()> await_commit) { state_->await_commit = std::move(await_commit); }

void Outputs::note_suspension() { state_->suspending = true; }

void Outputs::suspend(io::Wake wake) {
  state_->relay.aim(std::move(wake));
  if (!state_->started || std::exchange(state_->finished, true)) return;
  for (State::Lane& lane : state_->lanes) lane.live ? lane.live->file().end() : lane.spool->suspend();
}

std::vector<std::string> Outputs::deliver() {
  if (!state_->started) return {};
  state_->pump();
  std::vector<std::string> behind;
  for (const State::Lane& lane : state_->lanes) {
    if (lane.spool && !lane.spool->drained()) behind.push_back(lane.target);
  }
  return behind;
}

void Outputs::pump() { state_->pump(); }

void Outputs::note_ends() {
  for (const State::Lane& lane : state_->lanes) {
    if (lane.live) lane.live->note_end();
  }
}

bool has_written_file(const plan::Plan& plan, const io::Bindings& bindings) {
  return std::ranges::any_of(requests_of(plan, bindings), [](const io::SinkRequest& request) {
    std::error_code error;
    return io::writes_file(request) && std::filesystem::file_size(io::target_of(request), error) != 0 && !error;
  });
}

}  // namespace cleave::checkpoint
