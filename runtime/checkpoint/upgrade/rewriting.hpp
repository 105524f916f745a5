#pragma once

#include <string>
#include <vector>

#include "runtime/checkpoint/saved_parts.hpp"
#include "runtime/checkpoint/upgrade/takeover.hpp"

namespace cleave::checkpoint::upgrade {

/// A checkpoint's rows, as the new plan restores them.
struct RewrittenState {
  std::vector<worker::Chain> chains{};
  std::vector<std::string> own_parts{};  ///< For the checkpoint's own file.
};

/// Puts new state files beside the old ones, holding a few megabytes of rows at a time. If it throws, they are gone.
RewrittenState rewrite_state(const SavedParts& saved, const Takeover& takeover, const plan::Plan& plan,
                             const io::FileStore& files);

}  // namespace cleave::checkpoint::upgrade
