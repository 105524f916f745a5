#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runtime/operators/operator.hpp"
#include "runtime/state/key_set.hpp"

// What the operators that match the rows of two inputs have in common.
namespace cleave::operators {

/// A null matches nothing.
inline state::KeyOptions match_keys(const Context& context) {
  return {.rewinds = context.rewinds(), .skips_nulls = true};
}

/// Appends the bool that tells which rows have found a partner.
inline void append_matched(columns::Batch& batch, columns::Rows partners) {
  const columns::Column& matched =
      batch.columns.emplace_back(columns::Column::make({columns::Scalar::Bool}, batch.rows));
  std::ranges::transform(partners, matched.as<std::uint8_t>(), [](std::uint32_t row) { return row != state::absent; });
}

/// Takes all of its right input into an `Index`, a KeySet or a KeyedState, and only then looks up the left rows.
template <class Index>
class RightSideFirst : public Operator {
 public:
  [[nodiscard]] bool wants(std::size_t port) const final { return port == 1 || right_finished_; }

  void finish(std::size_t port, Emitter& /*out*/) final { right_finished_ = right_finished_ || port == 1; }

  [[nodiscard]] bool answers_at_once() const final { return right_finished_; }

  bool rewind() final {
    right_finished_ = stage_.kept_port == 1;
    right_finished_ ? right_.rewind_keeping_keys() : right_.rewind();
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> key_count() const final { return right_.size(); }

  void save(state::Saver& out) final { right_.save(out, 1); }

  [[nodiscard]] std::uint32_t state_version() const final { return 1; }

 protected:
  /// `values` are what the index holds beside its keys.
  template <class... Values>
  RightSideFirst(const Context& context, std::size_t keys, Values... values)
      : stage_(context.stage), right_(context.keys(1, keys), std::move(values)..., match_keys(context)) {}

  const plan::Stage& stage_;
  Index right_;

 private:
  bool right_finished_ = false;
};

}  // namespace cleave::operators
