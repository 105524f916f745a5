#pragma once

#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/io/connectors/kafka/client.hpp"
#include "runtime/io/source.hpp"

namespace cleave::io::kafka {

/// There is no sender 0.
inline std::uint64_t sender_of(std::int32_t partition) { return static_cast<std::uint64_t>(partition) + 1; }

/// How far a live source is behind the ends of its partitions. Any thread may use it.
class BacklogGauge {
 public:
  /// The source goes on at `next`, knows of messages below `known_end`, and reads none from `limit` on.
  void note(std::int32_t partition, std::int64_t next, std::int64_t known_end, std::int64_t limit);
  [[nodiscard]] Backlogs backlogs() const;

  /// A source that is held back fetches nothing, and so hears of no ends. This asks for them once a second.
  class Watch {
   public:
    Watch(BacklogGauge& gauge, const Client& client);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { stop_.raise(); }

   private:
    const Event stop_;
    std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
  };

 private:
  struct Partition {
    std::int64_t next = 0;
    std::int64_t end = 0;
    std::int64_t limit = 0;
  };

  void ask_ends(const Client& client);

  mutable std::mutex mutex_;
  std::vector<Partition> partitions_;
};

}  // namespace cleave::io::kafka
