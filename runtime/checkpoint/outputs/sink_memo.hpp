#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {

/// The last record of the Log with this name, which has no file until the memo is used. `sync` makes durable how far
/// the sink has come, and `position` tells that.
std::shared_ptr<io::Memo> make_memo(std::filesystem::path folder, std::string name, bool resume,
                                    std::function<void()> sync, std::function<std::uint64_t()> position);

}  // namespace cleave::checkpoint
