#pragma once

#include <functional>
#include <memory>

#include "runtime/io/source.hpp"
#include "runtime/io/split_queue.hpp"

namespace cleave::io {

/// Fills a queue from an input, to its end.
using Producer = std::function<void(SplitQueue&)>;

/// A source that runs its producer in a thread of its own, a little ahead of the reader.
std::unique_ptr<Source> make_queued_source(const SourceRequest& request, Producer producer, Wake wake,
                                           std::function<Backlogs()> backlogs = {});

}  // namespace cleave::io
