#include "runtime/operators/key_table.hpp"
#include "runtime/worker/inbox.hpp"
#include "runtime/worker/outbox.hpp"

namespace cleave::worker {
namespace {

class SendTask final : public Outbox {
 public:
  SendTask(Shard& shard, plan::StageId id)
      : Outbox(shard, id, shard.layout.first(shard.seat.location), shard.shards()),
        exchange_(std::get<plan::Exchange>(stage_.action)),
        rows_(receivers()) {}

 private:
  void route(const data::Batch& batch) override {
    if (exchange_.route == plan::Route::Replicate) {
      for (std::size_t receiver = 0; receiver < receivers(); ++receiver) send(receiver, batch);
    } else if (exchange_.route == plan::Route::Gather || receivers() == 1) {
      send(0, batch);
    } else {
      route_by_hash(batch);
    }
  }

  void route_by_hash(const data::Batch& batch) {
    std::vector<data::Column> key;
    key.reserve(exchange_.key.size());
    for (const std::size_t column : exchange_.key) key.push_back(batch.columns[column]);
    hashes_.resize(batch.rows);
    operators::route_hashes(key, hashes_);
    const std::uint64_t shards = receivers();
    for (std::uint32_t row = 0; row < batch.rows; ++row) rows_[((hashes_[row] >> 32) * shards) >> 32].push_back(row);
    for (std::size_t receiver = 0; receiver < receivers(); ++receiver) {
      if (!rows_[receiver].empty()) send(receiver, data::gather(batch, rows_[receiver]));
      rows_[receiver].clear();
    }
  }

  const plan::Exchange& exchange_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::vector<std::uint32_t>> rows_;
};

class ReceiveTask final : public Task {
 public:
  ReceiveTask(Shard& shard, plan::StageId id)
      : Task(shard, id),
        inbox_(shard.post, id,
               {shard.layout.first(shard.seat.location), shard.shards(), window_bytes(shard.credit, shard.shards())},
               stage_.positioned) {}

  [[nodiscard]] bool done() const override { return inbox_.done(); }

 private:
  bool step() override {
    if (!has_room()) return false;
    std::optional<Inbox::Release> released = inbox_.release();
    if (!released) return false;
    for (data::Batch& batch : released->batches) push(std::move(batch));
    if (released->frontier) push_frontier(std::move(*released->frontier));
    if (released->ending) push_ending(*released->ending);
    return true;
  }

  void receive(Letter letter) override {
    inbox_.receive(letter.from, std::get<message::Rows>(std::move(letter.envelope)), std::move(letter.batch));
  }

  Inbox inbox_;
};

}  // namespace

std::unique_ptr<Task> make_send_task(Shard& shard, plan::StageId id) { return std::make_unique<SendTask>(shard, id); }

std::unique_ptr<Task> make_receive_task(Shard& shard, plan::StageId id) {
  return std::make_unique<ReceiveTask>(shard, id);
}

}  // namespace cleave::worker
