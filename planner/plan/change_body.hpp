#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "planner/ir/tagged.hpp"

// A loop may have a second body, which does the work of a round on the changes since the round before. Its stages come
// after all others, and read none of them through a port. They are in a loop of their own, which has no Loop stage.
namespace cleave::plan {

struct ChangeBody {
  std::size_t of = 0;  ///< The loop whose rounds it may run.
  /// For tests, in place of what the rounds cost. 0: it runs every round that it can. Else the seed of those it runs.
  std::optional<std::uint64_t> forced{};
  void serialize(auto& archive) { archive(tagged("of", of), tagged("forced", forced)); }
};

/// Emits the rows of a Pin or a Carry of the first body.
struct PlayBuffer {
  static constexpr std::string_view stored_as = "play_buffer";
  std::size_t stage = 0;
  bool once = false;      ///< Only in the first of a series of rounds by changes.
  bool weighted = false;  ///< It emits their changes, with the weight as a last column. That of a Carry always does.
  void serialize(auto& archive) { archive(tagged("stage", stage), tagged("once", once), tagged("weighted", weighted)); }
};

/// Gives its rows to an Emit of the first body.
struct EmitThrough {
  static constexpr std::string_view stored_as = "emit_through";
  std::size_t stage = 0;
  void serialize(auto& archive) { archive(tagged("stage", stage)); }
};

}  // namespace cleave::plan
