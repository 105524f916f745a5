#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "planner/deploy/hosts.hpp"
#include "planner/plan/plan.hpp"

// What the text and the picture of a plan say in the same words.

namespace cleave::explain {

/// A heading, and the lines that go under it.
struct Passage {
  std::string heading;
  std::vector<std::string> lines{};
};

/// Its members and shards.
std::string describe(const plan::Location& location);

/// The names of the columns that an exchange stage hashes.
std::vector<std::string> key_names(const plan::Stage& stage);

/// Each kernel's scratch memory and groups. A group's notes follow it, indented.
std::vector<Passage> kernel_passages(const plan::Plan& plan);

/// Each host's load and shards.
std::vector<Passage> host_passages(const plan::Plan& plan, const std::vector<deploy::Host>& hosts);

}  // namespace cleave::explain
