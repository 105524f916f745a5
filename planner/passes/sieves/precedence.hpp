#pragma once

#include <vector>

#include "planner/ir/graph.hpp"

namespace cleave::passes {

/// Which nodes must come before which. A node follows its inputs. And since the order of the nodes decides which
/// failure is reported, those that rank failures keep their order too.
class Precedence {
 public:
  explicit Precedence(const ir::Graph& graph);

  /// Whether `later` is `earlier`, or must follow it.
  [[nodiscard]] bool follows(ir::NodeId later, ir::NodeId earlier) const;
  /// `earlier` must not follow `later`.
  void add(ir::NodeId earlier, ir::NodeId later) { before_[later].push_back(earlier); }
  /// All the nodes. Each is as late as it was, unless one before it needs it.
  [[nodiscard]] std::vector<ir::NodeId> order() const;

 private:
  std::vector<std::vector<ir::NodeId>> before_;
};

}  // namespace cleave::passes
