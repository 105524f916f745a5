#include "runtime/io/connectors/kafka/backlog_gauge.hpp"

#include <algorithm>
#include <chrono>

namespace cleave::io::kafka {
namespace {

constexpr std::chrono::seconds asking_period(1);

}  // namespace

void BacklogGauge::note(std::int32_t partition, std::int64_t next, std::int64_t known_end, std::int64_t limit) {
  const auto index = static_cast<std::size_t>(partition);
  const std::lock_guard lock(mutex_);
  if (index >= partitions_.size()) partitions_.resize(index + 1);
  partitions_[index] = {next, std::max(known_end, partitions_[index].end), limit};
}

Backlogs BacklogGauge::backlogs() const {
  Backlogs backlogs;
  const std::lock_guard lock(mutex_);
  std::int32_t partition = 0;
  for (const auto& [next, end, limit] : partitions_) {
    backlogs[sender_of(partition++)] = std::max(std::min(end, limit), next) - next;
  }
  return backlogs;
}

void BacklogGauge::ask_ends(const Client& client) {
  std::unique_lock lock(mutex_);
  const std::size_t count = partitions_.size();
  if (count == 0) return;
  lock.unlock();
  const Offsets ends = client.peek_ends(count, asking_period);
  lock.lock();
  for (std::size_t index = 0; index < count; ++index) {
    partitions_[index].end = std::max(partitions_[index].end, ends[index]);
  }
}

BacklogGauge::Watch::Watch(BacklogGauge& gauge, const Client& client)
    : thread_(start_thread([this, &gauge, &client] {
        try {
          for (;;) {
            wait_for(Descriptor(), 0, stop_, std::chrono::steady_clock::now() + asking_period);
            gauge.ask_ends(client);
          }
        } catch (const Stopped&) {
          return;
        }
      })) {}

}  // namespace cleave::io::kafka
