#include "runtime/worker/input_queue.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/columns/compaction.hpp"
#include "runtime/columns/merge.hpp"

namespace cleave::worker {
namespace {

bool holds_batch(const Item& item) { return std::holds_alternative<columns::Batch>(item); }

}  // namespace

InputQueue::Overflow::Overflow(spill::Budget& budget, InputQueue& queue)
    : claim(&budget,
            [&budget, &queue] {
              queue.restored_.spill(budget);
              queue.spill_backlog();
            }),
      run(budget) {}

void InputQueue::push(Item item, bool piles_up) {
  const bool merges = !restored_.empty();
  if (auto* batch = std::get_if<columns::Batch>(&item); batch != nullptr && piles_up) {
    *batch = columns::compact(std::move(*batch));
    if (!merges) piled_bytes_ += columns::weigh(*batch);
  }
  merges ? merge_with_restored(std::move(item)) : append(std::move(item));
  if (!merges && !piles_up) return;
  backlog_ = batches_;
  claim();
}

Item InputQueue::pop() {
  Item item = std::move(items_.front());
  items_.pop_front();
  if (has_spilled()) --overflow_->place;
  if (!holds_batch(item)) return item;
  --batches_;
  if (backlog_ == 0) return item;
  piled_bytes_ -= piled_bytes_ / backlog_--;
  if (has_spilled()) load();
  claim();
  return item;
}

void InputQueue::split_front(std::size_t rows) {
  auto& rest = std::get<columns::Batch>(items_.front());
  columns::Batch first = columns::slice(rest, 0, rows);
  rest = columns::slice(rest, rows, rest.rows - rows);
  items_.emplace_front(std::move(first));
  ++batches_;
  if (backlog_ != 0) ++backlog_;
  if (has_spilled()) ++overflow_->place;
}

void InputQueue::claim() {
  if (budget_ == nullptr) return;
  if (!overflow_) overflow_ = std::make_unique<Overflow>(*budget_, *this);
  overflow_->claim.hold(piled_bytes_ + restored_.bytes());
}

/// The frontiers and watermarks between the spilled batches follow them, since a promise may always come late.
void InputQueue::spill_backlog() {
  if (has_batches()) {
    if (!has_spilled()) overflow_->place = std::ranges::find_if(items_, holds_batch) - items_.begin() + 1;
    const auto first = items_.begin() + static_cast<std::ptrdiff_t>(overflow_->place);
    std::deque<Item> later(std::make_move_iterator(first), std::make_move_iterator(items_.end()));
    items_.erase(first, items_.end());
    for (; !later.empty(); later.pop_front()) {
      if (!holds_batch(later.front())) {
        append(std::move(later.front()));
        continue;
      }
      overflow_->run.add(std::get<columns::Batch>(later.front()));
      --batches_;
    }
    backlog_ = batches_;
    piled_bytes_ = 0;
  }
  claim();
}

/// Reads the next spilled batch, unless one in memory comes before it.
void InputQueue::load() {
  auto place = items_.begin() + static_cast<std::ptrdiff_t>(overflow_->place);
  if (std::any_of(items_.begin(), place, holds_batch)) return;
  columns::Batch batch = *overflow_->run.take();
  if (has_frontiers_ && batch.position) {
    place = items_.insert(place, Frontier{frontier_after(batch)});
    ++overflow_->place;
  }
  items_.insert(place, std::move(batch));
  ++overflow_->place;
  ++batches_;
  ++backlog_;
}

void InputQueue::list(std::vector<spill::Piece>& pieces, std::vector<columns::Batch>& batches) {
  for (const Item& item : items_) {
    if (const auto* batch = std::get_if<columns::Batch>(&item)) batches.push_back(*batch);
  }
  if (overflow_) overflow_->run.list(pieces);
  restored_.list(pieces, batches);
}

void InputQueue::restore(columns::Batch batch, bool ordered) {
  if (!ordered) piled_bytes_ += columns::weigh(batch);
  ordered ? restored_.add(std::move(batch)) : append(std::move(batch));
  backlog_ = batches_;
  claim();
}

/// A frontier replaces one that it follows directly.
void InputQueue::append(Item item) {
  if (holds_batch(item)) ++batches_;
  if (std::holds_alternative<Frontier>(item)) {
    has_frontiers_ = true;
    const std::size_t fixed = has_spilled() ? overflow_->place : 0;
    if (items_.size() > fixed && std::holds_alternative<Frontier>(items_.back())) items_.pop_back();
  }
  items_.push_back(std::move(item));
}

void InputQueue::merge_with_restored(Item item) {
  const auto release = [&](std::vector<columns::Batch> next, std::optional<std::string_view> frontier) {
    restored_.release(std::move(next), frontier, [&](columns::Batch batch) {
      piled_bytes_ += columns::weigh(batch);
      append(std::move(batch));
      claim();
      if (overflow_ && overflow_->claim.must_spill()) spill_backlog();
    });
  };
  std::visit(ir::Overloaded{[&](const columns::Batch& batch) { release({batch}, frontier_after(batch)); },
                            [&](const Frontier& frontier) {
                              release({}, frontier.bytes);
                              append(frontier);
                            },
                            [&](Watermark watermark) {
                              std::erase_if(withheld_,
                                            [&](Watermark older) { return older.column == watermark.column; });
                              withheld_.push_back(watermark);
                            },
                            [&](Ending ending) {
                              if (ending == Ending::Whole) release({}, std::nullopt);
                              append(ending);
                              withheld_.clear();
                            }},
             item);
  if (!restored_.empty()) return;
  for (const Watermark watermark : std::exchange(withheld_, {})) append(watermark);
}

}  // namespace cleave::worker
