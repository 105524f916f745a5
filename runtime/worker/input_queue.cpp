#include "runtime/worker/input_queue.hpp"

#include <utility>

#include "runtime/columns/compaction.hpp"
#include "runtime/columns/merge.hpp"

namespace cleave::worker {

void InputQueue::push(Item item, bool piles_up) {
  const bool merges = !restored_.rows().empty();
  if (auto* batch = std::get_if<columns::Batch>(&item); batch != nullptr && piles_up) {
    *batch = columns::compact(std::move(*batch));
    piled_bytes_ += columns::weigh(*batch);
  }
  merges ? merge_with_restored(std::move(item)) : append(std::move(item));
  if (merges || piles_up) backlog_ = batches_;
}

Item InputQueue::pop() {
  Item item = std::move(items_.front());
  items_.pop_front();
  if (!std::holds_alternative<columns::Batch>(item)) return item;
  --batches_;
  if (backlog_ != 0) piled_bytes_ -= piled_bytes_ / backlog_--;
  return item;
}

void InputQueue::split_front(std::size_t rows) {
  auto& rest = std::get<columns::Batch>(items_.front());
  columns::Batch first = columns::slice(rest, 0, rows);
  rest = columns::slice(rest, rows, rest.rows - rows);
  items_.emplace_front(std::move(first));
  ++batches_;
  if (backlog_ != 0) ++backlog_;
}

bool InputQueue::raise(Watermark watermark) {
  if (watermark.time <= this->watermark(watermark.column)) return false;
  watermarks_[watermark.column] = watermark.time;
  return true;
}

std::int64_t InputQueue::watermark(std::size_t column) const {
  const auto found = watermarks_.find(column);
  return found == watermarks_.end() ? earliest_time : found->second;
}

void InputQueue::for_each_batch(const std::function<void(const columns::Batch&)>& show) const {
  for (const Item& item : items_) {
    if (const auto* batch = std::get_if<columns::Batch>(&item)) show(*batch);
  }
  for (const columns::Batch& batch : restored_.rows()) show(batch);
}

void InputQueue::restore(columns::Batch batch, bool ordered) {
  ordered ? restored_.add(std::move(batch)) : append(std::move(batch));
  backlog_ = batches_;
}

/// A frontier replaces one that it follows directly.
void InputQueue::append(Item item) {
  if (std::holds_alternative<columns::Batch>(item)) ++batches_;
  if (!items_.empty() && std::holds_alternative<Frontier>(item) && items_.back().index() == item.index())
    items_.pop_back();
  items_.push_back(std::move(item));
}

void InputQueue::merge_with_restored(Item item) {
  const auto release = [&](std::vector<columns::Batch> next, std::optional<std::string_view> frontier) {
    for (columns::Batch& batch : restored_.release(std::move(next), frontier)) append(std::move(batch));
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
  if (!restored_.rows().empty()) return;
  for (const Watermark watermark : std::exchange(withheld_, {})) append(watermark);
}

}  // namespace cleave::worker
