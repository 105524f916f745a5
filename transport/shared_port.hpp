#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "transport/block_pool.hpp"
#include "transport/network.hpp"
#include "transport/shared_queues.hpp"
#include "transport/spinner.hpp"

namespace cleave::transport {

/// One thread's place among SharedQueues: it reads one of them, and sends to any. A message is written once, and read
/// where it lies. The last reader to drop it, on whatever thread, puts it on its writer's queue, to be used again.
class SharedPort {
 public:
  /// A message that is being written.
  struct Draft {
    std::span<char> bytes;
    SharedMemory::Address block = 0;
  };

  /// What the port receives once all the readers of a message have dropped it, unless it has no bytes.
  struct Receipt {
    Peer from;
    std::string bytes;
  };

  SharedPort(std::shared_ptr<SharedQueues> queues, std::size_t own);

  /// The bytes are aligned to a cache line.
  Draft draft(std::span<const std::size_t> to, std::size_t size);
  /// To the queues that it was drafted for.
  void post(const Draft& draft, std::span<const std::size_t> to, Peer from, Receipt receipt = {});
  /// Drafts, copies and posts.
  void send(std::span<const std::size_t> to, Peer from, std::string_view bytes, Receipt receipt = {});
  std::optional<Message> receive();

  /// For a queue that is not polled: sleeps until `receive` has a message.
  void wait();
  /// The same, for a message that is likely to come soon: it may spin first.
  void wait_eagerly();
  /// Any thread may call it. The current or next `wait` returns, even without a message.
  void wake();
  /// For one that is: whether `receive` has a message. If not, the next one makes the `descriptor` readable.
  [[nodiscard]] bool ready();
  /// It may be readable without a message.
  [[nodiscard]] int descriptor() const { return queues_->descriptor(own_); }

 private:
  struct Loan {
    BlockPool::Block block;
    SharedMemory::Mapping overflow{};  ///< Has the bytes, if they are too many for a block.
    Receipt receipt{};
  };

  /// Takes in all that is on the queue.
  void collect();
  void reclaim(SharedMemory::Address block);

  std::shared_ptr<SharedQueues> queues_;
  SharedMemory& memory_;
  std::size_t own_;
  BlockPool pool_;
  std::unordered_map<SharedMemory::Address, Loan> loans_;
  std::vector<SharedMemory::Address> taken_;  ///< Entries that are off the queue, with the earliest last.
  std::deque<Message> arrived_;
  std::atomic<bool> roused_ = false;
  Spinner spinner_;
};

}  // namespace cleave::transport
