#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What a worker measures of itself. Nothing that it computes depends on any of it.
namespace cleave::worker {

/// A key that many of an exchange's rows have.
struct HotKey {
  std::string value;       ///< Text from the data, such as `station = "Oslo"`, cut short if it is long.
  std::uint64_t rows = 0;  ///< As a KeySketch counts them.
  std::uint64_t hash = 0;  ///< It tells the keys apart, since their texts may not.
  void serialize(auto& archive) { archive(value, rows, hash); }
};

/// One stage on one worker, over all rounds. An exchange takes the rows that this worker routes, and emits those that
/// it receives, its own included.
struct StageCounters {
  std::uint64_t rows_taken = 0;
  std::uint64_t rows_emitted = 0;
  std::uint64_t bytes_sent = 0;  ///< Of an exchange, to other workers.
  double busy_seconds = 0;       ///< By the wall clock, so with any time that the worker waited for a core.
  double cpu_seconds = 0;        ///< The part of that in which its main thread ran.
  std::optional<std::int64_t> watermark{};
  /// Among the rows that a hash exchange took, or in a census its combiner; the hottest first.
  std::vector<HotKey> hot_keys{};
  /// In a census of a hash exchange to one of several members: the hottest pairs of a key and that member.
  std::vector<HotKey> hot_pairs{};
  std::optional<std::uint64_t> state_keys{};  ///< As Operator::key_count tells.
  std::uint64_t state_bytes = 0;              ///< The memory that an operator with such keys has not freed.
  void serialize(auto& archive) {
    archive(rows_taken, rows_emitted, bytes_sent, busy_seconds, cpu_seconds, watermark, hot_keys, hot_pairs, state_keys,
            state_bytes);
  }
};

struct Counters {
  std::uint64_t rows_in = 0;  ///< From inputs and from other workers.
  std::uint64_t bytes_sent = 0;
  std::vector<StageCounters> stages{};  ///< By plan::StageId; zeros for those that run elsewhere.
  double busy_seconds = 0;              ///< The stages' time, plus that of receiving messages.
  double cpu_seconds = 0;               ///< Of its process.
  double start_cpu_seconds = 0;         ///< The part of that before its first step.
  /// The part in other threads, which serve its links to other hosts. 0 if some may run kernels.
  double link_cpu_seconds = 0;
  double main_cpu_seconds = 0;       ///< The part in the thread that runs its tasks.
  double waited_seconds = 0;         ///< For which that thread was ready to run, and had no core.
  std::uint64_t resident_bytes = 0;  ///< Of its process.
  std::uint64_t spilled_bytes = 0;
  void serialize(auto& archive) {
    archive(rows_in, bytes_sent, stages, busy_seconds, cpu_seconds, start_cpu_seconds, link_cpu_seconds,
            main_cpu_seconds, waited_seconds, resident_bytes, spilled_bytes);
  }
};

/// The hottest keys of one exchange over all its senders, the hottest first. A key's share is its rows over the sum
/// of their `rows_taken`.
std::vector<HotKey> hottest_keys(const std::vector<Counters>& workers, std::size_t stage, std::size_t most = 5,
                                 std::vector<HotKey> StageCounters::* list = &StageCounters::hot_keys);

}  // namespace cleave::worker
