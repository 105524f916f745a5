#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "planner/graph/kernel.hpp"

namespace cleave::kernels {

using VariableSet = std::set<graph::VariableId>;

/// The variables that some steps mention but do not introduce.
struct FreeVariables {
  std::map<graph::VariableId, graph::Type> used;
  VariableSet assigned;  ///< Those of `used` that may change, in whole or in part.
};

FreeVariables free_variables(std::span<const graph::Step> steps);

/// The array variables whose memory a value may be, instead of memory of its own. It may name too many.
VariableSet possible_aliases(const graph::Expr& value);

/// Which arrays are still needed at each step. It may keep one for too long, never for too short.
class Liveness {
 public:
  /// For each step, and then for the end, the arrays whose memory must be intact there, given those that are needed
  /// `after` the block. An array is needed wherever an alias of it is.
  ///
  /// Enclosing blocks must be analysed first. After a loop's body comes all that is alive at the loop, since the next
  /// turn may need it; after either arm of a branch comes only what is alive at the step that follows.
  std::vector<VariableSet> analyse(std::span<const graph::Step> steps, const VariableSet& after);

 private:
  void add(VariableSet& live, graph::VariableId array) const;

  std::map<graph::VariableId, VariableSet> aliases_;
};

}  // namespace cleave::kernels
