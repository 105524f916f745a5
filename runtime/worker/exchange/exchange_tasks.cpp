#include <algorithm>

#include "runtime/columns/position.hpp"
#include "runtime/columns/routing.hpp"
#include "runtime/worker/exchange/batch_coalescer.hpp"
#include "runtime/worker/exchange/blocks.hpp"
#include "runtime/worker/exchange/inbox.hpp"
#include "runtime/worker/exchange/outbox.hpp"
#include "runtime/worker/exchange/relay.hpp"
#include "runtime/worker/exchange/shard_turns.hpp"
#include "runtime/worker/fold.hpp"
#include "runtime/worker/hot_keys/splitter.hpp"
#include "runtime/worker/key_sketch.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// The workers at one end of an exchange, by physical id: shard s of the m-th member is `first + m * shards + s`.
struct Side {
  transport::Peer first = 0;
  std::size_t members = 1;
  std::size_t shards = 1;
  [[nodiscard]] std::size_t count() const { return members * shards; }
  [[nodiscard]] PeerRange peers() const { return {first, count()}; }
};

Side side_of(const Shard& shard, const plan::Stage& stage, std::size_t location) {
  const plan::Location& at = shard.plan.locations[location];
  const transport::Peer first = shard.layout.first(location);
  if (std::get<plan::Exchange>(stage.action).audience != plan::Audience::Own) return {first, at.members, at.shards};
  return {first + shard.worker_id.member * at.shards, 1, at.shards};
}

Side senders_of(const Shard& shard, const plan::Stage& stage) {
  return side_of(shard, stage, shard.plan.stages[stage.inputs[0].stage].location);
}

/// Whether the senders' ends go through a Fold, and not from each to each. Then a receiver hears only from the senders
/// that have rows for it. Frontiers and watermarks must reach all anyway.
bool folds_ends(const plan::Stage& stage, const Side& from) {
  return !stage.positioned && stage.watermarks.empty() && from.count() >= fewest_folded;
}

columns::Column constant_column(std::size_t value, std::size_t rows) {
  columns::Column column = columns::Column::make({columns::Scalar::I64}, rows);
  std::fill_n(column.as<std::int64_t>(), rows, static_cast<std::int64_t>(value));
  return column;
}

/// The rows for each shard, without the last column, which names it.
std::vector<columns::Batch> deal_by_address(std::span<columns::Batch> batches, std::size_t shards) {
  std::vector<std::uint32_t> addresses;
  for (columns::Batch& batch : batches) {
    const auto* const named = batch.columns.back().as<const std::uint32_t>();
    addresses.insert(addresses.end(), named, named + batch.rows);
    batch.columns.pop_back();
  }
  return columns::partition(batches, addresses, shards);
}

class SendTask final : public Outbox {
 public:
  SendTask(Shard& shard, plan::StageId id, Side to, const Topology& topology)
      : Outbox(shard, id, to.first, to.count(), window_bytes(shard.credit, to.count())),
        exchange_(std::get<plan::Exchange>(stage_.action)),
        to_(to),
        turns_(to.shards, shard.worker_id.shard, stage_.loop && exchange_.audience == plan::Audience::Own) {
    if (exchange_.splits_hot_keys && to.shards > 1) splitter_.emplace(shard, id, *this, topology);
    const Side from = senders_of(shard, stage_);
    if (!folds_ends(stage_, from)) return;
    ends_.emplace(shard.mailbox, from.peers(), to.peers(), [this](message::Ends& all) { route_relayed(all); });
  }

  void tally() override {
    counters_.hot_keys = sketch_.hottest();
    counters_.hot_pairs = pairs_.hottest();
  }

 private:
  bool step() override {
    if (awaits_answer()) return false;
    if (const auto* batch = splitter_ ? std::get_if<columns::Batch>(peek(0)) : nullptr) {
      if (std::exchange(observed_, counters_.rows_taken) != counters_.rows_taken) splitter_->observe(*batch);
    }
    return awaits_answer() || Outbox::step();
  }

  [[nodiscard]] bool awaits_answer() const { return splitter_ && splitter_->waits(); }

  void route(std::span<columns::Batch> batches) override {
    if (splitter_) splitter_->drop_repeats(batches);
    if (exchange_.route == plan::Route::Blocks) {
      return send_parts(Blocks(shard_.plan, stage_.inputs[0]).deal(batches, to_.shards), true);
    }
    if (exchange_.addressed) return send_parts(deal_by_address(batches, to_.shards), true);
    const bool named = exchange_.audience == plan::Audience::Named;
    const bool hashes = exchange_.route == plan::Route::Hash && (to_.shards > 1 || shard_.bindings.census);
    std::size_t rows = 0;
    for (const columns::Batch& batch : batches) rows += batch.rows;
    const ShardTurns::Turn turn = exchange_.route == plan::Route::Any ? turns_.take(rows) : ShardTurns::Turn{};
    if (!hashes && !named && turn.count == 1) return send_copies(turn.first, columns::concatenate(batches), true);

    receivers_.resize(rows);
    turns_.fill(turn, receivers_);
    std::size_t first = 0;
    for (columns::Batch& batch : batches) {
      const std::span<std::uint32_t> receivers = std::span(receivers_).subspan(first, batch.rows);
      first += batch.rows;
      std::optional<columns::Column> members;
      if (named) {
        members = std::move(batch.columns.back());
        batch.columns.pop_back();
      }
      if (hashes) choose_shards(batch, receivers);
      if (splitter_) splitter_->keep_hot(batch, receivers);
      if (hashes && shard_.bindings.census) count_pairs(members);
      for (std::size_t row = 0; members && row < batch.rows; ++row) {
        receivers[row] += static_cast<std::uint32_t>(members->as<std::int64_t>()[row] * to_.shards);
      }
    }
    send_parts(columns::partition(batches, receivers_, named ? to_.count() : to_.shards), !named);
  }

  void send_parts(const std::vector<columns::Batch>& parts, bool every_member) {
    for (std::size_t receiver = 0; receiver < parts.size(); ++receiver) {
      if (parts[receiver].rows != 0) send_copies(receiver, parts[receiver], every_member);
    }
  }

  /// Sends to `receiver`; with `every_member`, to that shard of each member; and if replicated, to all their shards.
  void send_copies(std::size_t receiver, const columns::Batch& batch, bool every_member) {
    const std::size_t shards = exchange_.route == plan::Route::Replicate ? to_.shards : 1;
    for (std::size_t member = 0; member < (every_member ? to_.members : 1); ++member) {
      for (std::size_t shard = 0; shard < shards; ++shard) {
        const std::size_t copy = receiver + member * to_.shards + shard;
        copy == receiver ? send(copy, batch) : send_again(copy);
        if (parcels_.size() <= copy) parcels_.resize(copy + 1);
        ++parcels_[copy];
      }
    }
  }

  void close(Ending ending) override {
    if (!ends_) return Outbox::close(ending);
    std::vector<message::RelayedRows> relayed = take_relayed();
    send_buffered();
    ends_->add({id_, ending == Ending::Cut, std::exchange(parcels_, {}), false, std::move(relayed)});
  }

  /// The buffered rows, if they are to go with the ending. A census counts each sender's own keys, so it relays none.
  std::vector<message::RelayedRows> take_relayed() {
    if (shard_.bindings.census || !relays(stage_, to_.members, to_.shards)) return {};
    std::optional<columns::Batch> last = take_buffered(max_relayed_rows, max_relayed_bytes);
    if (!last) return {};
    if (exchange_.appends_sender) {
      last->columns.insert(last->columns.begin() + std::ssize(stage_.fields) - 1,
                           constant_column(shard_.worker_id.member, last->rows));
    }
    return {pack_relayed(*last)};
  }

  void route_relayed(message::Ends& all) {
    if (all.relayed.empty()) return;
    send_relayed(unpack_relayed(stage_, std::exchange(all.relayed, {})));
    all.absorb({id_, false, std::exchange(parcels_, {})});
  }

  void receive(Message&& message) override {
    auto* const ends = std::get_if<message::Ends>(&message.envelope);
    ends != nullptr ? ends_.value().add(std::move(*ends)) : Outbox::receive(std::move(message));
  }

  /// A key column that the batch lacks is the sending member's number, which the receiver will append.
  void choose_shards(const columns::Batch& batch, std::span<std::uint32_t> shards) {
    std::vector<columns::Column> key;
    key.reserve(exchange_.key.size());
    for (const std::size_t column : exchange_.key) {
      key.push_back(column < batch.columns.size() ? batch.columns[column]
                                                  : constant_column(shard_.worker_id.member, batch.rows));
    }
    hashes_.resize(batch.rows);
    router_.hash(key, hashes_);
    sketch_.observe({batch.rows, std::move(key)}, hashes_);
    std::ranges::transform(hashes_, shards.begin(), [count = to_.shards](std::uint64_t hash) {
      return static_cast<std::uint32_t>(columns::shard_of_hash(hash, count));
    });
  }

  /// A key's rows stay together only within a member. This uses up the `hashes_`.
  void count_pairs(const std::optional<columns::Column>& members) {
    if (exchange_.audience == plan::Audience::All || shard_.plan.locations[stage_.location].members == 1) return;
    for (std::size_t row = 0; row < hashes_.size(); ++row) {
      const auto member =
          members ? static_cast<std::size_t>(members->as<std::int64_t>()[row]) : shard_.worker_id.member;
      hashes_[row] += member * 0x9E3779B97F4A7C15U;
    }
    pairs_.observe({hashes_.size(), {}}, hashes_);
  }

  const plan::Exchange& exchange_;
  columns::Router router_{exchange_.grid};
  Side to_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> receivers_;  ///< Of each row.
  ShardTurns turns_;
  KeySketch sketch_ = shard_.bindings.census ? KeySketch::census(key_fields(stage_))
                                             : KeySketch::sample(key_fields(stage_), shard_.shards());
  KeySketch pairs_ = KeySketch::census({});
  std::optional<HotKeySplitter> splitter_;
  std::optional<std::uint64_t> observed_;  ///< The rows before the last batch that the splitter was shown.
  std::optional<Fold<message::Ends>> ends_;
  std::vector<std::uint32_t> parcels_;  ///< For `Ends::parcels`.
};

Inbox::Completer sender_appender(const plan::Stage& stage, const Side& from) {
  if (!std::get<plan::Exchange>(stage.action).appends_sender) return {};
  return [shards = from.shards](columns::Batch& batch, std::size_t sender) {
    batch.columns.push_back(constant_column(sender / shards, batch.rows));
  };
}

/// With many shards each slice is small, so it joins them into full batches. Rows that something awaits are held only
/// while the worker has other work.
class ReceiveTask final : public Task {
 public:
  ReceiveTask(Shard& shard, plan::StageId id, Side from)
      : Task(shard, id),
        is_awaited_(is_awaited(shard, stage_)),
        inbox_(shard.mailbox, from.peers(), stage_.positioned, sender_appender(stage_, from)) {
    inbox_.serve(id);
  }

  [[nodiscard]] bool done() const override { return inbox_.done(); }

  void restart() override {
    Task::restart();
    inbox_.restart();
    for (Message& message : std::exchange(early_, {})) receive(std::move(message));
  }

  bool flush() override {
    if (small_.held().empty() || !(is_awaited_ || is_held()) || !has_room()) return false;
    push_held();
    return true;
  }

  void save(Snapshot& snapshot) override {
    for (const columns::Batch& batch : small_.held()) save_unemitted(snapshot, batch);
    for (const columns::Batch& batch : inbox_.held()) save_unemitted(snapshot, arrived(batch));
  }

 private:
  bool step() override {
    if (!has_room()) return false;
    std::optional<Inbox::Release> released = inbox_.release();
    if (!released) return false;
    for (columns::Batch& batch : released->batches) coalesce(arrived(std::move(batch)));
    if (released->frontier) held_frontier_ = std::move(released->frontier);
    if (small_.held().empty() || !released->watermarks.empty() || released->ending) push_held();
    for (std::size_t flow = 0; flow < released->watermarks.size(); ++flow)
      push_watermark(flow, released->watermarks[flow]);
    if (released->ending) push_ending(*released->ending);
    return true;
  }

  /// Gives rows from the inbox the positions that they have at this member.
  [[nodiscard]] columns::Batch arrived(columns::Batch batch) const {
    if (std::get<plan::Exchange>(stage_.action).extends_positions) {
      batch.position = columns::extend_positions(batch.position.value(), batch.rows, shard_.worker_id.member);
    }
    return batch;
  }

  void coalesce(columns::Batch batch) {
    const bool is_small = BatchCoalescer::is_small(batch);
    const bool is_other_kind = !small_.held().empty() && small_.held().back().uncombined != batch.uncombined;
    if (is_other_kind || (stage_.positioned && !is_small)) push_held();
    if (!is_small) return push(std::move(batch));
    for (columns::Batch& joined : small_.add(std::move(batch))) push(std::move(joined));
  }

  void push_held() {
    for (columns::Batch& joined : small_.release()) push(std::move(joined));
    if (held_frontier_) push_frontier(*std::exchange(held_frontier_, std::nullopt));
  }

  void receive(Message&& message) override {
    // No sender starts a round before this shard has voted on the last, and so has all of that.
    if (stage_.loop && inbox_.done()) return early_.push_back(std::move(message));
    const auto* const ends = std::get_if<message::Ends>(&message.envelope);
    if (ends == nullptr) return inbox_.receive(std::move(message));
    const std::size_t self = shard_.mailbox.self() - side_of(shard_, stage_, stage_.location).first;
    inbox_.end_after(self < ends->parcels.size() ? ends->parcels[self] : 0, ends->cut ? Ending::Cut : Ending::Whole);
  }

  bool is_awaited_;
  Inbox inbox_;
  BatchCoalescer small_;
  std::optional<std::string> held_frontier_;  ///< It follows the rows in `small_`.
  std::vector<Message> early_;                ///< From senders that have started the next round.
};

}  // namespace

std::unique_ptr<Task> make_send_task(Shard& shard, plan::StageId id, const Topology& topology) {
  const plan::Stage& stage = shard.plan.stages[id];
  return std::make_unique<SendTask>(shard, id, side_of(shard, stage, stage.location), topology);
}

std::unique_ptr<Task> make_receive_task(Shard& shard, plan::StageId id) {
  return std::make_unique<ReceiveTask>(shard, id, senders_of(shard, shard.plan.stages[id]));
}

}  // namespace cleave::worker
