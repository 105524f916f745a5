#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::checkpoint::upgrade {

/// Connected stages of a live job whose rows come only from files and ranges, so that they can be made again.
struct SideTable {
  struct Exit {
    plan::StageId stage = 0;
    std::size_t port = 0;
  };
  std::vector<std::size_t> inputs{};
  std::vector<Exit> exits{};  ///< The ports of other stages that read it, and those of outputs.
};

struct SideTables {
  /// `reads_files` says of each input whether it can be read again.
  SideTables(const plan::Plan& plan, const std::vector<bool>& reads_files);

  std::vector<SideTable> all;
  std::vector<std::optional<std::size_t>> of_stage;  ///< An index into `all`.
};

}  // namespace cleave::checkpoint::upgrade
