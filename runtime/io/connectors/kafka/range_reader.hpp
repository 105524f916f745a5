#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "runtime/io/connectors/kafka/partition_reader.hpp"

namespace cleave::io::kafka {

/// The offsets begin..end of a partition.
struct Range {
  std::int32_t partition = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Fetches ranges in any order. What a fetch brings beyond its range is kept for a while, since a later one may want
/// it.
class RangeReader {
 public:
  explicit RangeReader(Client& client) : client_(client) {}

  /// The range's messages as Incoming frames, without tombstones. Throws Stopped once `stop` is raised.
  std::string fetch(const Range& range, const Event& stop);

 private:
  struct Reading {
    Reading(Client& client, const Range& range) : reader(client, range.partition, range.begin), from(range.begin) {}
    PartitionReader reader;
    std::int64_t from;       ///< The messages from this offset on are in `ahead`, or still to be pulled.
    std::string ahead;       ///< Frames.
    std::size_t passed = 0;  ///< The bytes of those before `from`.
    std::chrono::steady_clock::time_point used;
  };

  Client& client_;
  std::map<std::int32_t, Reading> readings_;
};

/// What suits a range that a shard fetches. It is much, since each brings part of the next one with it.
inline constexpr std::int64_t usual_range_bytes = std::int64_t{8} << 20;

/// The offsets of such a range: `rows` if that is given, and otherwise by the first messages of `rest`, whose partition
/// the client must not be reading.
std::int64_t range_length(Client& client, Range rest, std::optional<std::size_t> rows, const Event& stop);

}  // namespace cleave::io::kafka
