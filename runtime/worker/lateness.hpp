#pragma once

#include <cstdint>
#include <vector>

#include "runtime/worker/messages.hpp"

// Lateness depends on the input's order alone: a block's rows are judged against the newest time of the blocks before
// it, which the coordinator works out from their summaries, and against each other.
namespace cleave::worker {

/// The lowest time that is not late.
std::int64_t watermark_after(std::int64_t newest, const graph::Watermark& watermark);

std::int64_t newest_time(const std::vector<data::Batch>& batches, const graph::Watermark& watermark);

/// Takes the late rows out of a block. Unless they are `skipped`, it takes the first and everything after it.
std::vector<io::BadRow> remove_late_rows(std::vector<data::Batch>& batches, const graph::Input& input,
                                         std::int64_t newest_before, bool skipped);

}  // namespace cleave::worker
