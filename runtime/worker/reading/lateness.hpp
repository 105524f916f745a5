#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/worker/reading/held_split.hpp"

// Lateness depends on the input's order alone: a section's rows are judged against the times of the sections before
// it, which the coordinator works out from their summaries, and against each other.
namespace cleave::worker {

/// The lowest time that is not late.
std::int64_t watermark_after(std::int64_t newest, std::int64_t allowance);

/// Gives each of a parsed split's summaries its newest time.
void note_newest_times(const HeldSplit& held, const ir::Watermark& watermark,
                       std::span<message::SectionSummary> summaries);

/// Gives the rows of a confirmed split their stamps, if they are to have any.
void stamp_rows(HeldSplit& held, const message::ConfirmSplit& confirmation);

/// After that: removes the late rows and returns them.
/// Unless those are skipped, the first stops the run, so every row after it is removed too.
std::vector<io::BadRow> judge_rows(HeldSplit& held, const ir::Input& input, const message::ConfirmSplit& confirmation);

}  // namespace cleave::worker
