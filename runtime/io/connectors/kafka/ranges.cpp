#include "runtime/io/connectors/kafka/ranges.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::io::kafka {
namespace {

std::string note_with_hash(const std::string& partition, std::string_view frames) {
  return fmt::format("{} {:016x}", partition, XXH3_64bits(frames.data(), frames.size()));
}

/// Fetches the ranges of one input in a thread of its own, while the shard parses earlier ones. It holds no connection
/// for long while it has nothing to do, as after a live job's replay.
class Fetcher {
 public:
  explicit Fetcher(const std::string& address) : address_(address), thread_(start_thread([this] { work(); })) {}

  ~Fetcher() {
    stop_.raise();
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }

  /// The ranges of an input that are open at the same time have the same one.
  static std::shared_ptr<Fetcher> of(const std::string& address) {
    static std::mutex mutex;
    static auto* const all = new std::map<std::string, std::weak_ptr<Fetcher>>;
    const std::lock_guard lock(mutex);
    std::erase_if(*all, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<Fetcher> fetcher = (*all)[address].lock();
    if (!fetcher) (*all)[address] = fetcher = std::make_shared<Fetcher>(address);
    return fetcher;
  }

  std::shared_future<std::string> fetch(const Range& range) {
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
    return orders_.emplace_back(Order{range, {}}).frames.get_future().share();
  }

 private:
  struct Order {
    Range range;
    std::promise<std::string> frames;
  };

  struct Connection {
    explicit Connection(const Address& address) : client(address, Client::Role::Fetcher) {}
    Client client;
    RangeReader reader{client};
  };

  void work() {
    constexpr std::chrono::seconds linger(5);
    std::optional<Connection> connection;
    for (;;) {
      std::unique_lock lock(mutex_);
      const auto has_news = [this] { return stopping_ || !orders_.empty(); };
      if (!changed_.wait_for(lock, linger, has_news)) {
        lock.unlock();
        connection.reset();
        lock.lock();
        changed_.wait(lock, has_news);
      }
      if (stopping_) return;
      Order order = std::move(orders_.front());
      orders_.pop_front();
      lock.unlock();
      try {
        if (!connection) connection.emplace(address_).client.count_partitions();
        order.frames.set_value(connection.value().reader.fetch(order.range, stop_));
      } catch (...) {
        order.frames.set_exception(std::current_exception());
        connection.reset();
      }
    }
  }

  const Address address_;
  const Event stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Order> orders_;
  bool stopping_ = false;
  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

class RangeFile final : public StoredFile {
 public:
  explicit RangeFile(const Split& split)
      : split_(split),
        fetcher_(Fetcher::of(split.path)),
        frames_(fetcher_->fetch({static_cast<std::int32_t>(std::strtol(split.version.c_str(), nullptr, 10)),
                                 static_cast<std::int64_t>(split.begin), static_cast<std::int64_t>(split.end)})) {}

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    const std::string& frames = frames_.get();
    return frames.copy(to, size, std::min<std::size_t>(offset, frames.size()));
  }

  void require_unchanged() const override {
    if (split_.bytes == split_.version || split_.bytes == note_with_hash(split_.version, frames_.get())) return;
    throw RunError(fmt::format(
        "{}:{}: error: the broker no longer has all the messages that the job read from here to offset {}, so it "
        "cannot repeat its work; if the topic is compacted, raise its `min.compaction.lag.ms`, and start a new job",
        split_.name, split_.begin, split_.end - 1));
  }

 private:
  Split split_;
  std::shared_ptr<Fetcher> fetcher_;
  std::shared_future<std::string> frames_;
};

}  // namespace

Split split_of(const Address& address, const Range& range) {
  return {.name = partition_name(address, range.partition),
          .layout = {},
          .bytes = {},
          .path = {},
          .begin = static_cast<std::uint64_t>(range.begin),
          .end = static_cast<std::uint64_t>(range.end),
          .first_line = range.begin,
          .version = std::to_string(range.partition)};
}

void leave_to_shard(Split& split, const Address& address) {
  split.path = address.shown();
  split.bytes = split.version;
}

Split note_of(const Split& split) {
  Split note{.name = split.name,
             .layout = split.layout,
             .bytes = {},
             .path = {},
             .begin = split.begin,
             .end = split.end,
             .first_line = split.first_line,
             .arrival = split.arrival};
  if (split.bytes.empty()) return note;
  note.path = scheme;
  note.bytes = split.path.empty() ? note_with_hash(split.version, split.bytes) : split.bytes;
  return note;
}

void locate(Split& note, const Address& address) {
  if (note.path.empty()) return;
  note.path = address.shown();
  note.version = note.bytes.substr(0, note.bytes.find(' '));
}

std::unique_ptr<StoredFile> open_range(const Split& split) { return std::make_unique<RangeFile>(split); }

}  // namespace cleave::io::kafka
