#pragma once

#include <chrono>
#include <memory>

#include "runtime/io/live/time_options.hpp"
#include "runtime/io/source.hpp"

namespace cleave::io {

/// How often time moves on in a quiet input, unless something is due sooner.
inline constexpr std::chrono::microseconds usual_clock_step = std::chrono::milliseconds(500);

/// For `clock=` and `stamp=`: notes on each split of the source when it is taken, and gives a Clock mark in place of
/// none once that is due. This is the only place where the wall clock enters a job.
std::unique_ptr<Source> make_clocked_source(std::unique_ptr<Source> source, const SourceRequest& request, Wake wake);

}  // namespace cleave::io
