#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/io/source.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/worker/worker.hpp"

// What the processes of a job say to each other.
namespace cleave::worker {

/// How a stream ended. It is `Cut` when a failure upstream left rows out.
enum class Ending : std::uint8_t { Whole, Cut };

namespace message {

/// The next part of an exchange or an output, from one sender. The buffers of its rows follow the envelope.
struct Rows {
  plan::StageId stage = 0;
  std::uint64_t rows = 0;
  std::uint64_t cost = 0;  ///< The credit that it uses.
  std::string frontier{};  ///< No later row from this sender has position bytes below these.
  std::optional<Ending> ending{};
  void serialize(auto& archive) { archive(stage, rows, cost, frontier, ending); }
};

/// The receiver has passed on rows of this cost.
struct Refund {
  plan::StageId stage = 0;
  std::uint64_t cost = 0;
  void serialize(auto& archive) { archive(stage, cost); }
};

/// A block for a shard to parse. Block n of an input goes to shard n % N.
struct Deal {
  plan::StageId stage = 0;
  std::int64_t number = 0;
  io::Block block{};
  void serialize(auto& archive) { archive(stage, number, block); }
};

struct Summary {
  plan::StageId stage = 0;
  std::int64_t number = 0;
  io::Extent extent{};
  std::vector<io::BadRow> bad_rows{};
  void serialize(auto& archive) { archive(stage, number, extent, bad_rows); }
};

/// Of the shard's oldest block without a verdict: its rows count, or it must be parsed again from its true start.
struct Verdict {
  plan::StageId stage = 0;
  std::optional<std::uint64_t> true_start{};
  void serialize(auto& archive) { archive(stage, true_start); }
};

/// An input has no more blocks; those without a verdict do not count.
struct InputEnd {
  plan::StageId stage = 0;
  Ending ending = Ending::Whole;
  void serialize(auto& archive) { archive(stage, ending); }
};

struct Failed {
  plan::StageId stage = 0;
  operators::RowFault fault{};
  void serialize(auto& archive) { archive(stage, fault); }
};

/// A row of this range has failed, so those after it need not be made.
struct Abandon {
  plan::StageId stage = 0;
  std::string position{};
  void serialize(auto& archive) { archive(stage, position); }
};

/// A worker has received every end that was due to it, and sent its own.
struct Finished {
  Counters counters{};
  void serialize(auto& archive) { archive(counters); }
};

struct Dismiss {
  void serialize(auto& /*archive*/) {}
};

}  // namespace message

using Envelope =
    std::variant<message::Rows, message::Refund, message::Deal, message::Summary, message::Verdict, message::InputEnd,
                 message::Failed, message::Abandon, message::Finished, message::Dismiss>;

}  // namespace cleave::worker
