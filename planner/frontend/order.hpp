#pragma once

#include <string>

#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

struct OperatorBuilder;

/// Checks that a stream may be sent `in order`, and fails at `span` if not. If it is at a cluster, the send that
/// brought it there is told to put each member's number in the positions.
void prepare_send_in_order(Context& context, ir::NodeId stream, SourceSpan span);

/// The hint for an operator that needs order, and is given this unordered stream.
std::string how_to_order(Context& context, ir::NodeId stream);

/// Fails at `span` unless the operator's input is ordered by this column first.
void require_time_order(OperatorBuilder& builder, VariableId column, SourceSpan span);

}  // namespace cleave::frontend
