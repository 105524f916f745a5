#include "runtime/io/split_queue.hpp"

#include <algorithm>
#include <utility>

#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t max_weight = std::size_t{4} << 20;

std::size_t weigh(const Split& split) {
  constexpr std::size_t file_weight = 256;
  // A job that stops must first read all that is queued.
  const std::size_t elsewhere = split.arrival.sender != 0 ? split.unpacked_bytes : 0;
  return split.bytes.size() + elsewhere + max_weight / 256 +
         (split.bundle ? split.bundle->files.size() * file_weight : 0);
}

}  // namespace

void SplitQueue::push(Split split) {
  std::optional<std::int64_t> lines;
  if (joins_ && split.first_line) lines = count_line_breaks(split.bytes);
  Waiting more{std::move(split), lines};
  std::unique_lock lock(mutex_);
  if (owes_wake_ && weight_ >= max_weight) {
    lock.unlock();
    pay_wake();
    lock.lock();
  }
  room_.wait(lock, [this] { return abandoned_ || weight_ < max_weight; });
  if (abandoned_) throw Stopped();
  if (more.split.has_rows() && more.split.arrival.sender == pace_.behind) giving_way_ = pace_.ahead;
  if (joins_ && more.split.has_rows() && join(more)) return;
  owes_wake_ = owes_wake_ || waiting_.empty();
  weight_ += weigh(more.split);
  waiting_.push_back(std::move(more));
  lock.unlock();
  if (!in_burst_) pay_wake();
}

void SplitQueue::pay_wake() {
  if (std::exchange(owes_wake_, false) && wake_) wake_();
}

bool SplitQueue::join(const Waiting& more) {
  const Split& split = more.split;
  // Rows that came after a sender joined must be judged after that.
  const auto last = std::find_if(waiting_.rbegin(), waiting_.rend(), [&](const Waiting& waiting) {
    const Arrival& arrival = waiting.split.arrival;
    return arrival.tidings == Tidings::Joined ||
           (arrival.sender == split.arrival.sender && (!waiting.split.has_rows() || waiting.split.name == split.name));
  });
  if (last == waiting_.rend() || !last->split.has_rows() || last->split.layout != split.layout) return false;
  if (last->split.bytes.size() + split.bytes.size() > usual_split_bytes) return false;
  if (split.first_line && (!last->lines || last->split.first_line != *split.first_line - *last->lines)) return false;
  last->split.bytes += split.bytes;
  last->split.after = split.after;
  last->lines = last->lines && more.lines ? std::optional(*last->lines + *more.lines) : std::nullopt;
  weight_ += split.bytes.size();
  return true;
}

void SplitQueue::finish(const std::exception_ptr& failure) {
  std::unique_lock lock(mutex_);
  finished_ = true;
  failure_ = failure;
  lock.unlock();
  if (wake_) wake_();
}

std::optional<Split> SplitQueue::pop() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return {};
  }
  Split split = std::move(waiting_.front().split);
  waiting_.pop_front();
  weight_ -= weigh(split);
  if (weight_ <= max_weight / 2) room_.notify_one();
  return split;
}

bool SplitQueue::gives_way(std::uint64_t sender) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::binary_search(giving_way_, sender);
}

void SplitQueue::on_release(std::function<void()> released) {
  const std::lock_guard lock(mutex_);
  released_ = std::move(released);
}

void SplitQueue::set_pace(const Pace& pace) {
  const std::lock_guard lock(mutex_);
  pace_ = pace;
  follow_pace();
}

void SplitQueue::follow_pace() {
  const auto is_behind = [this](const Waiting& waiting) {
    return waiting.split.has_rows() && waiting.split.arrival.sender == pace_.behind;
  };
  const bool has_rows = pace_.behind_is_read || std::ranges::any_of(waiting_, is_behind);
  const std::vector<std::uint64_t> before = std::exchange(giving_way_, {});
  if (has_rows) giving_way_ = pace_.ahead;
  if (released_ && !std::ranges::includes(giving_way_, before)) released_();
}

bool SplitQueue::exhausted() const {
  const std::lock_guard lock(mutex_);
  return finished_ && waiting_.empty() && !failure_;
}

void SplitQueue::abandon() {
  stop_.raise();
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  room_.notify_one();
}

}  // namespace cleave::io
