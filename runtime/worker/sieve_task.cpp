#include "runtime/worker/sieve_task.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/columns/selection.hpp"

namespace cleave::worker {
namespace {

/// Makes a mask of the codes on its second port, and drops the rows that fail it. It may pass any row, so it saves
/// nothing: it does without a mask whenever it may not have seen every key, as after a restore or a failure.
class SieveTask final : public Task {
 public:
  SieveTask(Shard& shard, plan::StageId id, bool waits, SiftedSource* source, std::size_t field)
      : Task(shard, id), waits_(waits), source_(source), field_(field) {
    if (shard.generation != 0) return;
    growing_ = std::make_shared<state::KeyMask>(shard.plan.fields(stage_.inputs[0]).front().type.scalar);
    if (source_ != nullptr) source_->await_mask();
  }

  [[nodiscard]] bool done() const override { return ended() && keys_ended_; }

 private:
  bool step() override {
    if (peek(1) != nullptr) {
      take_keys(pop(1));
      return true;
    }
    const Item* const item = peek(0);
    if (item == nullptr || (waits_ && growing_)) return false;
    if (std::holds_alternative<columns::Batch>(*item) && !has_room()) return false;
    std::visit([this](auto taken) { take(std::move(taken)); }, pop(0));
    return true;
  }

  void take_keys(const Item& item) {
    const auto* const ending = std::get_if<Ending>(&item);
    keys_ended_ = ending != nullptr;
    if (!growing_) return;
    if (const auto* const batch = std::get_if<columns::Batch>(&item)) {
      const columns::Column& codes = batch->columns[0];
      const bool gave_up = std::count(codes.nulls(), codes.nulls() + batch->rows, 1) != 0;
      if (gave_up || !growing_->add({codes.as<const std::int64_t>(), batch->rows})) settle(false);
    } else if (ending != nullptr) {
      settle(*ending == Ending::Whole);
    }
  }

  void settle(bool has_every_key) {
    if (has_every_key && !ended()) {
      growing_->seal();
      mask_ = growing_;
    }
    growing_.reset();
    if (source_ != nullptr) source_->sift(field_, mask_);
  }

  void take(columns::Batch batch) {
    const columns::Column keys = std::move(batch.columns.front());
    batch.columns.erase(batch.columns.begin());
    if (!stage_.positioned) batch.position.reset();
    if (!mask_ || resting_rows_ > 0) {
      resting_rows_ -= std::min(resting_rows_, batch.rows);
      return push(std::move(batch));
    }
    passes_.resize(batch.rows);
    mask_->test(keys, batch.rows, passes_.data());
    const auto kept = static_cast<std::size_t>(std::ranges::count(passes_, 1));
    // Dropping a few rows is not worth copying the others. The keys may be clustered, so it tries again later.
    if (kept > batch.rows - batch.rows / 8 || kept == batch.rows) {
      constexpr std::size_t longest_rest = std::size_t{1} << 18;
      resting_rows_ = fruitless_rows_;
      fruitless_rows_ = std::min(2 * fruitless_rows_ + batch.rows, longest_rest);
      return push(std::move(batch));
    }
    fruitless_rows_ = 0;
    if (kept == 0) return;
    const std::uint8_t* const passes = passes_.data();
    push(columns::gather(batch, columns::rows_where(batch.rows, [passes](std::size_t row) { return passes[row]; })));
  }

  void take(Frontier frontier) { push_frontier(std::move(frontier.bytes)); }

  void take(Watermark watermark) {
    take_watermark(0, watermark);
    forward_watermarks();
  }

  void take(Ending ending) {
    push_ending(ending);
    mask_.reset();
  }

  bool waits_;
  SiftedSource* source_;
  std::size_t field_;
  std::shared_ptr<state::KeyMask> growing_;  ///< While it still expects to have a mask.
  std::shared_ptr<const state::KeyMask> mask_;
  bool keys_ended_ = false;
  std::vector<std::uint8_t> passes_;
  std::size_t resting_rows_ = 0;    ///< To pass without a test.
  std::size_t fruitless_rows_ = 0;  ///< About how many have passed since a test last paid.
};

}  // namespace

std::unique_ptr<Task> make_sieve_task(Shard& shard, plan::StageId id, bool waits, SiftedSource* source,
                                      std::size_t field) {
  return std::make_unique<SieveTask>(shard, id, waits, source, field);
}

}  // namespace cleave::worker
