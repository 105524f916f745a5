#include <algorithm>

#include "runtime/operators/routing.hpp"
#include "runtime/worker/inbox.hpp"
#include "runtime/worker/outbox.hpp"

namespace cleave::worker {
namespace {

/// The workers at one end of an exchange, by physical id: shard s of the m-th member is `first + m * shards + s`.
struct Side {
  transport::Peer first = 0;
  std::size_t members = 1;
  std::size_t shards = 1;
  [[nodiscard]] std::size_t count() const { return members * shards; }
};

Side side_of(const Shard& shard, const plan::Stage& stage, std::size_t location) {
  const plan::Location& at = shard.plan.locations[location];
  const transport::Peer first = shard.layout.first(location);
  if (std::get<plan::Exchange>(stage.action).audience != plan::Audience::Own) return {first, at.members, at.shards};
  return {first + shard.seat.member * at.shards, 1, at.shards};
}

data::Column constant_column(std::size_t value, std::size_t rows) {
  data::Column column = data::Column::make({data::Scalar::I64}, rows);
  std::fill_n(column.as<std::int64_t>(), rows, static_cast<std::int64_t>(value));
  return column;
}

std::vector<graph::Field> key_fields(const plan::Stage& stage) {
  const std::vector<std::size_t>& key = std::get<plan::Exchange>(stage.action).key;
  std::vector<graph::Field> fields;
  fields.reserve(key.size());
  for (const std::size_t column : key) fields.push_back(stage.fields[column]);
  return fields;
}

class SendTask final : public Outbox {
 public:
  SendTask(Shard& shard, plan::StageId id, Side to)
      : Outbox(shard, id, to.first, to.count(), window_bytes(shard.credit, to.count())),
        exchange_(std::get<plan::Exchange>(stage_.action)),
        to_(to),
        turn_(shard.seat.shard) {}

  void tally() override { counters_.hot_keys = sketch_.hottest(); }

 private:
  void route(std::span<data::Batch> batches) override {
    const bool named = exchange_.audience == plan::Audience::Named;
    const bool hashes = exchange_.route == plan::Route::Hash && to_.shards > 1;
    const std::size_t fixed_shard = exchange_.route == plan::Route::Any ? turn_++ % to_.shards : 0;
    if (!hashes && !named) return send_copies(fixed_shard, data::concatenate(batches), true);

    receivers_.clear();
    for (data::Batch& batch : batches) {
      receivers_.resize(receivers_.size() + batch.rows, static_cast<std::uint32_t>(fixed_shard));
      const std::span<std::uint32_t> receivers = std::span(receivers_).last(batch.rows);
      std::optional<data::Column> members;
      if (named) {
        members = std::move(batch.columns.back());
        batch.columns.pop_back();
      }
      if (hashes) choose_shards(batch, receivers);
      for (std::size_t row = 0; members && row < batch.rows; ++row) {
        receivers[row] += static_cast<std::uint32_t>(members->as<std::int64_t>()[row] * to_.shards);
      }
    }
    const std::vector<data::Batch> parts = data::partition(batches, receivers_, named ? to_.count() : to_.shards);
    for (std::size_t receiver = 0; receiver < parts.size(); ++receiver) {
      if (parts[receiver].rows != 0) send_copies(receiver, parts[receiver], !named);
    }
  }

  /// To one receiver, and then to its likes in the later members and, if replicated, in the later shards.
  void send_copies(std::size_t receiver, const data::Batch& batch, bool every_member) {
    const std::size_t shards = exchange_.route == plan::Route::Replicate ? to_.shards : 1;
    for (std::size_t member = 0; member < (every_member ? to_.members : 1); ++member) {
      for (std::size_t shard = 0; shard < shards; ++shard) send(receiver + member * to_.shards + shard, batch);
    }
  }

  /// A key column that the rows lack is the sender, which the receiver will append.
  void choose_shards(const data::Batch& batch, std::span<std::uint32_t> shards) {
    std::vector<data::Column> key;
    key.reserve(exchange_.key.size());
    for (const std::size_t column : exchange_.key) {
      key.push_back(column < batch.columns.size() ? batch.columns[column]
                                                  : constant_column(shard_.seat.member, batch.rows));
    }
    hashes_.resize(batch.rows);
    operators::route_hashes(key, hashes_);
    sketch_.observe({batch.rows, std::move(key)}, hashes_);
    std::ranges::transform(hashes_, shards.begin(), [count = to_.shards](std::uint64_t hash) {
      return static_cast<std::uint32_t>(operators::shard_of_hash(hash, count));
    });
  }

  const plan::Exchange& exchange_;
  Side to_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> receivers_;  ///< Of each row.
  std::size_t turn_;
  KeySketch sketch_{key_fields(stage_)};
};

class ReceiveTask final : public Task {
 public:
  ReceiveTask(Shard& shard, plan::StageId id)
      : Task(shard, id),
        from_(side_of(shard, stage_, shard.plan.stages[stage_.inputs[0].stage].location)),
        inbox_(
            shard.post, id,
            {from_.first, from_.count(), window_bytes(shard.credit, side_of(shard, stage_, stage_.location).count())},
            stage_.positioned) {}

  [[nodiscard]] bool done() const override { return inbox_.done(); }

  void restart() override {
    Task::restart();
    inbox_.restart();
    for (Letter& letter : std::exchange(early_, {})) receive(std::move(letter));
  }

  void save(Snapshot& snapshot) override {
    for (const data::Batch& batch : inbox_.held()) save_unemitted(snapshot, batch);
  }

 private:
  bool step() override {
    if (!has_room()) return false;
    std::optional<Inbox::Release> released = inbox_.release();
    if (!released) return false;
    for (data::Batch& batch : released->batches) push(std::move(batch));
    if (released->frontier) push_frontier(std::move(*released->frontier));
    push_watermark(released->watermark);
    if (released->ending) push_ending(*released->ending);
    return true;
  }

  void receive(Letter&& letter) override {
    if (stage_.loop && inbox_.has_ended(letter.from)) return early_.push_back(std::move(letter));
    if (std::get<plan::Exchange>(stage_.action).appends_sender && letter.batch.rows != 0) {
      letter.batch.columns.push_back(constant_column((letter.from - from_.first) / from_.shards, letter.batch.rows));
    }
    inbox_.receive(letter.from, std::get<message::Rows>(std::move(letter.envelope)), std::move(letter.batch));
  }

  Side from_;
  Inbox inbox_;
  std::vector<Letter> early_;  ///< From senders that have started the next round.
};

}  // namespace

std::unique_ptr<Task> make_send_task(Shard& shard, plan::StageId id) {
  const plan::Stage& stage = shard.plan.stages[id];
  return std::make_unique<SendTask>(shard, id, side_of(shard, stage, stage.location));
}

std::unique_ptr<Task> make_receive_task(Shard& shard, plan::StageId id) {
  return std::make_unique<ReceiveTask>(shard, id);
}

}  // namespace cleave::worker
