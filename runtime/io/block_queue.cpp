#include "runtime/io/block_queue.hpp"

#include <algorithm>

#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t most_weight = std::size_t{4} << 20;

std::size_t weigh(const Block& block) { return block.bytes.size() + most_weight / 256; }

}  // namespace

void BlockQueue::push(Block block) {
  const std::int64_t lines = joins_ ? count_line_breaks(block.bytes) : 0;
  Waiting more{std::move(block), lines};
  std::unique_lock lock(mutex_);
  room_.wait(lock, [this] { return abandoned_ || weight_ < most_weight; });
  if (abandoned_) throw Stopped();
  if (joins_ && join(more)) return;
  const bool awaited = waiting_.empty();
  weight_ += weigh(more.block);
  waiting_.push_back(std::move(more));
  lock.unlock();
  if (awaited && wake_) wake_();
}

bool BlockQueue::join(const Waiting& more) {
  const Block& block = more.block;
  const auto last = std::find_if(waiting_.rbegin(), waiting_.rend(),
                                 [&](const Waiting& waiting) { return waiting.block.name == block.name; });
  if (last == waiting_.rend() || last->block.layout != block.layout) return false;
  if (last->block.bytes.size() + block.bytes.size() > usual_block_bytes) return false;
  if (block.first_line && last->block.first_line != *block.first_line - last->lines) return false;
  last->block.bytes += block.bytes;
  last->block.after = block.after;
  last->lines += more.lines;
  weight_ += block.bytes.size();
  return true;
}

void BlockQueue::finish(const std::exception_ptr& failure) {
  std::unique_lock lock(mutex_);
  finished_ = true;
  failure_ = failure;
  lock.unlock();
  if (wake_) wake_();
}

std::optional<Block> BlockQueue::pop() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return {};
  }
  Block block = std::move(waiting_.front().block);
  waiting_.pop_front();
  weight_ -= weigh(block);
  if (weight_ <= most_weight / 2) room_.notify_one();
  return block;
}

bool BlockQueue::exhausted() const {
  const std::lock_guard lock(mutex_);
  return finished_ && waiting_.empty() && !failure_;
}

void BlockQueue::abandon() {
  stop_.raise();
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  room_.notify_one();
}

}  // namespace cleave::io
