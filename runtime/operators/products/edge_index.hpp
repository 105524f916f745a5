#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "planner/plan/product_actions.hpp"
#include "runtime/columns/buffer.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/row_store.hpp"

namespace cleave::operators {

/// A shard's edges as compressed sparse rows: those of a group stand together, and each is the number of its match key
/// and the columns that are `kept`. Groups and match keys are numbered as they first come.
class EdgeIndex {
 public:
  EdgeIndex(const plan::IndexEdges& action, std::vector<ir::Field> fields);

  /// Rows that have positions must ascend by them.
  void add(const columns::Batch& batch);
  /// After the last `add`, and before anything below.
  void seal();

  [[nodiscard]] std::size_t key_count() const { return key_count_; }
  [[nodiscard]] columns::Batch keys(state::SlotRun run) const { return keys_->keys(run); }
  /// Frees what `keys` needs.
  void drop_keys() { keys_.reset(); }

  [[nodiscard]] const columns::Batch& groups() const { return groups_; }
  /// The first edge of each group, and then the number of edges.
  [[nodiscard]] columns::Rows starts() const { return {starts_.data(), starts_.size()}; }
  /// The number of each edge's match key, and then some zeros for whatever reads ahead.
  [[nodiscard]] columns::Rows sources() const { return {sources_.data(), sources_.size()}; }
  [[nodiscard]] const state::RowStore& kept() const { return kept_; }
  [[nodiscard]] std::size_t kept_width() const { return action_->kept.size(); }
  [[nodiscard]] std::vector<ir::Field> kept_fields() const;

  [[nodiscard]] bool must_match() const { return action_->must_match; }
  /// That of the first edge with this key, if that has no value.
  [[nodiscard]] RowFault no_match(std::uint32_t key, ir::SourceSpan span) const;

 private:
  void note_firsts(const columns::Batch& batch, columns::Rows keys);

  const plan::IndexEdges* action_;
  std::vector<ir::Field> fields_;
  std::optional<state::KeySet> keys_;
  std::size_t key_count_ = 0;
  std::vector<columns::Batch> firsts_;  ///< If edges must match: the first of each key.

  // Until it is sealed, in the order in which the edges came:
  std::optional<state::KeySet> group_keys_;
  columns::Buffer<std::uint32_t> group_of_;
  columns::Buffer<std::uint32_t> key_of_;
  std::vector<columns::Batch> unplaced_;

  columns::Batch groups_;
  columns::Buffer<std::uint32_t> starts_;
  columns::Buffer<std::uint32_t> sources_;
  state::RowStore kept_;
};

}  // namespace cleave::operators
