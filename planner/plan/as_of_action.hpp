#pragma once

#include <cstddef>
#include <string_view>

#include "planner/ir/tagged.hpp"
#include "planner/ir/two_inputs.hpp"

namespace cleave::plan {

/// In each input the time follows the keys, and is not emitted. Makes the other columns of the right input, and with
/// `Flag` a bool after them.
struct AsOfLookup {
  static constexpr std::string_view stored_as = "as_of_lookup";
  std::size_t keys = 0;
  ir::Unmatched unmatched = ir::Unmatched::Fail;
  bool ties_fail = false;
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("unmatched", unmatched), tagged("ties_fail", ties_fail));
  }
};

}  // namespace cleave::plan
