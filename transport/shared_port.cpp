#include "transport/shared_port.hpp"

#include <atomic>

namespace cleave::transport {
namespace {

/// A block's entry in one queue.
struct BlockEntry : SharedQueues::Entry {
  SharedMemory::Address block = 0;
};

/// A block holds this, an entry for each reader's queue, and then the message.
struct BlockHeader {
  BlockEntry homeward;
  std::atomic<std::size_t> readers_left;
  std::size_t home = 0;
  std::size_t size = 0;
  std::size_t offset = 0;  ///< Of the message, or 0 if it is in the `overflow` segment.
  std::uint32_t overflow = 0;
  bool wakes_home = false;
  Peer from = 0;
};

/// A reader's hold on a block.
class Lease {
 public:
  Lease(std::shared_ptr<SharedQueues> queues, BlockHeader& header) : queues_(std::move(queues)), header_(header) {
    if (header.offset == 0) overflow_ = queues_->memory()->map(header.overflow, header.size);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  ~Lease() {
    if (--header_.readers_left != 0) return;
    // The block may be written again as soon as it is pushed.
    const std::size_t home = header_.home;
    const bool wakes_home = header_.wakes_home;
    queues_->push(home, header_.homeward.block, header_.homeward);
    if (wakes_home) queues_->wake(home);
  }

  [[nodiscard]] std::string_view bytes() const {
    return {overflow_ ? overflow_.get() : reinterpret_cast<const char*>(&header_) + header_.offset, header_.size};
  }

 private:
  std::shared_ptr<SharedQueues> queues_;
  BlockHeader& header_;
  SharedMemory::Mapping overflow_;
};

BlockHeader& header_at(char* start) { return *reinterpret_cast<BlockHeader*>(start); }

}  // namespace

SharedPort::SharedPort(std::shared_ptr<SharedQueues> queues, std::size_t own)
    : queues_(std::move(queues)), memory_(*queues_->memory()), own_(own), pool_(memory_) {}

SharedPort::Draft SharedPort::draft(std::span<const std::size_t> to, std::size_t size) {
  if (to.empty()) throw std::logic_error("transport: a message needs a reader");
  collect();
  constexpr std::size_t line = 64;
  const std::size_t offset = (sizeof(BlockHeader) + to.size() * sizeof(BlockEntry) + line - 1) / line * line;
  const bool fits = size <= SharedMemory::largest_allocation - offset;
  SharedMemory::Segment overflow;
  if (!fits) {
    overflow = memory_.make_segment(size);
    SharedMemory::populate(overflow.mapping.get(), size);
  }
  const BlockPool::Block block = pool_.take(fits ? offset + size : offset, to.front());
  new (block.start) BlockHeader{{{}, block.address}, to.size(), own_, size, fits ? offset : 0, overflow.number};
  loans_.emplace(block.address, Loan{block, overflow.mapping});
  return {{fits ? block.start + offset : overflow.mapping.get(), size}, block.address};
}

void SharedPort::post(const Draft& draft, std::span<const std::size_t> to, Peer from, Receipt receipt) {
  Loan& loan = loans_.at(draft.block);
  BlockHeader& header = header_at(loan.block.start);
  header.from = from;
  header.wakes_home = !receipt.bytes.empty() || loan.overflow;
  loan.receipt = std::move(receipt);
  std::size_t offset = sizeof header;
  for (const std::size_t queue : to) {
    queues_->push(queue, draft.block + offset, *new (loan.block.start + offset) BlockEntry{{}, draft.block});
    offset += sizeof(BlockEntry);
  }
  for (const std::size_t queue : to) queues_->wake(queue);
}

void SharedPort::send(std::span<const std::size_t> to, Peer from, std::string_view bytes, Receipt receipt) {
  const Draft copy = draft(to, bytes.size());
  bytes.copy(copy.bytes.data(), bytes.size());
  post(copy, to, from, std::move(receipt));
}

void SharedPort::collect() {
  const auto entry_at = [&](SharedMemory::Address address) {
    return reinterpret_cast<const BlockEntry*>(memory_.at(address));
  };
  taken_.clear();
  for (SharedMemory::Address next = queues_->take(own_); next != 0; next = entry_at(next)->earlier) {
    taken_.push_back(next);
  }
  for (; !taken_.empty(); taken_.pop_back()) {
    const SharedMemory::Address block = entry_at(taken_.back())->block;
    if (block == taken_.back()) {
      reclaim(block);
      continue;
    }
    BlockHeader& header = header_at(memory_.at(block));
    const auto lease = std::make_shared<Lease>(queues_, header);
    arrived_.push_back({header.from, lease->bytes(), lease});
  }
}

void SharedPort::reclaim(SharedMemory::Address block) {
  Loan loan = std::move(loans_.extract(block).mapped());
  if (loan.overflow) SharedMemory::discard(loan.overflow.get(), header_at(loan.block.start).size);
  pool_.give_back(loan.block);
  if (loan.receipt.bytes.empty()) return;
  const auto bytes = std::make_shared<std::string>(std::move(loan.receipt.bytes));
  arrived_.push_back({loan.receipt.from, *bytes, bytes});
}

std::optional<Message> SharedPort::receive() {
  if (arrived_.empty()) collect();
  if (arrived_.empty()) return std::nullopt;
  Message message = std::move(arrived_.front());
  arrived_.pop_front();
  return message;
}

void SharedPort::wait() {
  for (collect(); arrived_.empty() && !roused_.exchange(false); collect()) queues_->sleep(own_, roused_);
}

void SharedPort::wait_eagerly() {
  spinner_.spin_until([this] {
    collect();
    return !arrived_.empty() || roused_;
  });
  wait();
}

void SharedPort::wake() {
  roused_ = true;
  queues_->wake(own_);
}

bool SharedPort::ready() {
  for (collect(); arrived_.empty(); collect()) {
    if (queues_->arm(own_)) return false;
  }
  return true;
}

}  // namespace cleave::transport
