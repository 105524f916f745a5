#pragma once

#include <string>
#include <vector>

#include "runtime/io/sink.hpp"

namespace cleave::io {

/// Throws a ProgramError if the request is partitioned, and one of the sources has a file that it could remove, or one
/// that may be its own result of an earlier run.
void protect_inputs_from_partitions(const std::vector<std::string>& sources, const SinkRequest& request);

}  // namespace cleave::io
