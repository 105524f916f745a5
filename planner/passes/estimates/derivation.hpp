#pragma once

#include <vector>

#include "planner/passes/estimates/profile.hpp"

namespace cleave::passes {

/// The profile of a node's stream, given those of its inputs. It has at least the node's columns.
Profile derive_profile(const ir::Graph& graph, const ir::Node& node, const std::vector<const Profile*>& inputs,
                       const Statistics& statistics);

/// As Estimates::matched_share.
double share_with_match(const Profile& left, const Profile& right, const ir::Match& match);

}  // namespace cleave::passes
