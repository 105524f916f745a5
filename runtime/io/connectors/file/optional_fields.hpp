#pragma once

#include <string>
#include <vector>

#include "runtime/io/connector.hpp"
#include "runtime/io/split_queue.hpp"

namespace cleave::io {

/// Throws a RunError for an optional field that none of these listed files has, since its name is likely misspelled.
/// It reads headers until it has met each, and puts nothing into the queue.
void require_optional_fields(const Storage& storage, const SourceRequest& request,
                             const std::vector<std::string>& files, SplitQueue& queue);

}  // namespace cleave::io
