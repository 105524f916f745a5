#pragma once

#include <memory>

#include "runtime/io/outlet.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::io::kafka {

/// Takes Outgoing frames. It makes sure that the topic is there before it returns.
std::unique_ptr<Outlet> write_topic(const SinkRequest& request);

}  // namespace cleave::io::kafka
