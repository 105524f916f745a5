#include "runtime/checkpoint/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "planner/ir/period.hpp"
#include "runtime/checkpoint/live_file.hpp"
#include "runtime/checkpoint/relay.hpp"
#include "runtime/checkpoint/spool.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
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
  if (seals_files(request)) return true;
  return !io::writes_file(request) && !io::framing_of(request).heading &&
         (request.plain || !io::has_row_groups(request.address, request.fields)) &&
         (request.grows || io::codec_of(io::target_of(request)) == nullptr);
}

}  // namespace

struct Outputs::State {
  /// One output: a live job's file, or else a spool.
  struct Lane {
    std::unique_ptr<LiveFile> live;
    std::unique_ptr<Spool> spool;
    const Spool* follows = nullptr;  ///< The output before it on the same descriptor.
    io::Draft* draft = nullptr;      ///< The shards write it, and the spool stays empty.
    bool seals = false;

    [[nodiscard]] bool has_turn() const { return follows == nullptr || follows->drained(); }
  };

  class Inlet final : public io::Sink {
   public:
    Inlet(State& state, Lane& lane) : state_(state), lane_(lane) {}
    ~Inlet() override { state_.relay.aim({}); }

    void write(std::string rows) override {
      ensure(!state_.finished, "no rows come once the outputs are being drained");
      if (lane_.live) return lane_.live->file().write(std::move(rows));
      lane_.spool->write(rows);
    }

    [[nodiscard]] bool full() override {
      if (!lane_.spool || !lane_.has_turn()) return false;
      lane_.spool->pump();
      return lane_.spool->backed_up();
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
      if (lane.spool && lane.has_turn()) lane.spool->pump();
    }
  }

  Relay relay;
  std::vector<Lane> lanes;
  std::function<void()> await_commit;  ///< Set once the job is being drained.
  bool finished = false;
};

Outputs::Outputs(const std::filesystem::path& folder, const plan::Plan& plan, const io::Bindings& bindings, bool resume,
                 bool replaces)
    : state_(std::make_unique<State>()) {
  const std::vector<io::SinkRequest> requests = requests_of(plan, bindings);
  io::check_sinks(requests);
  const io::Wake wake = [&relay = state_->relay] { relay.wake(); };
  std::vector<State::Lane>& lanes = state_->lanes;
  lanes.resize(requests.size());
  std::vector<io::SinkRequest> spooled;
  std::map<int, const Spool*> last_on_descriptor;
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const io::SinkRequest& request = requests[index];
    if (request.grows && io::writes_file(request) && !seals_files(request)) continue;
    State::Lane& lane = lanes[index];
    lane.seals = seals_files(request);
    lane.spool = std::make_unique<Spool>(folder, fmt::format("output-{}", index), is_stream(request), resume, wake);
    // The library's callback is promised each row once, and these bytes depend on how the rows fall into batches.
    if (!request.plain && io::encodes_batches(request.address)) lane.spool->forbid_repeats();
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
      lanes[index].live = std::make_unique<LiveFile>(requests[index], folder / fmt::format("output-{}-openings", index),
                                                     resume, replaces);
    }
  }
}

Outputs::~Outputs() = default;

std::vector<std::unique_ptr<io::Sink>> Outputs::write_from(const std::optional<Lengths>& lengths, io::Wake wake,
                                                           const Crcs& crcs) {
  ensure(!state_->finished, "no attempt starts once the outputs are being drained");
  std::vector<std::unique_ptr<io::Sink>> sinks;
  sinks.reserve(state_->lanes.size());
  for (State::Lane& lane : state_->lanes) {
    const std::uint64_t length = lengths ? lengths->at(sinks.size()) : 0;
    if (lane.live) lane.live->go_back(length, crcs.empty() ? std::nullopt : std::optional(crcs.at(sinks.size())));
    if (lane.spool) lane.spool->go_back(length);
    sinks.push_back(std::make_unique<State::Inlet>(*state_, lane));
  }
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
    lengths.push_back(lane.live ? lane.live->file().size() : lane.spool->length());
  return lengths;
}

Outputs::Crcs Outputs::crcs() const {
  Crcs crcs;
  crcs.reserve(state_->lanes.size());
  for (const State::Lane& lane : state_->lanes) crcs.push_back(lane.live ? lane.live->file().crc() : 0);
  return crcs;
}

void Outputs::sync() {
  for (const State::Lane& lane : state_->lanes) {
    if (lane.live) lane.live->file().sync();
    if (lane.spool) lane.spool->sync();
    if (lane.draft != nullptr) lane.draft->sync();
  }
}

void Outputs::commit(const Lengths& lengths, const Lengths& oldest) {
  for (std::size_t index = 0; index < state_->lanes.size(); ++index) {
    if (const auto& spool = state_->lanes[index].spool) spool->commit(lengths.at(index), oldest.at(index));
  }
  state_->pump();
}

void Outputs::note_drain(std::function<void()> await_commit) { state_->await_commit = std::move(await_commit); }

void Outputs::pump() { state_->pump(); }

bool has_written_file(const plan::Plan& plan, const io::Bindings& bindings) {
  return std::ranges::any_of(requests_of(plan, bindings), [](const io::SinkRequest& request) {
    std::error_code error;
    return io::writes_file(request) && std::filesystem::file_size(io::target_of(request), error) != 0 && !error;
  });
}

}  // namespace cleave::checkpoint
