#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/io/failed_row.hpp"
#include "runtime/reference/value.hpp"

namespace cleave::reference {

/// A row's place in its origin's order, then its index in each `explode` since, and its member after each send that
/// `extends_positions`. Empty in an unordered stream.
using Position = boost::container::small_vector<std::int64_t, 1>;

struct Row {
  Values values;  ///< One for each of the node's columns.
  Position position{};
};

/// The node that gave a stream's rows their order.
struct Origin {
  ir::NodeId node = 0;
  /// Names the row at a place, for messages. Empty if rows are named by their values.
  std::function<std::string(std::int64_t)> locate{};
};

struct Failure {
  ir::NodeId origin = 0;
  Position position{};
  ir::SourceSpan span{};
  std::string message{};
  std::size_t member = 0;
};

/// A row that was dropped under `--skip-failures`.
struct Skipped {
  Position position;
  io::FailedRow row;
};

/// All that one run of a node emits at one member.
struct Stream {
  std::vector<Row> rows{};
  std::shared_ptr<const Origin> origin{};  ///< Null if the stream is unordered.
  bool cut = false;                        ///< A failure, here or upstream, kept it from its end.
  std::optional<Failure> failure{};        ///< The node's own.
  std::vector<Skipped> skipped{};          ///< Likewise.
  bool truncated = false;                  ///< The node has more rows than were asked of it. It is `cut` too.
  bool starved = false;                    ///< It read no left row, since its right side was cut or failed.

  void fail(Failure why) {
    cut = true;
    failure = std::move(why);
  }
};

inline constexpr std::size_t all_rows = SIZE_MAX;

/// A stream for each member of a location.
using Streams = std::vector<Stream>;

}  // namespace cleave::reference
