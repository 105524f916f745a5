#pragma once

#include <memory>
#include <vector>

#include "runtime/aggregates/accumulator.hpp"
#include "runtime/aggregates/list_pieces.hpp"
#include "runtime/columns/buffer.hpp"
#include "runtime/state/keyed_state.hpp"

namespace cleave::aggregates {

/// What stands after the keys in a batch that goes into a table, or comes out of it.
enum class Form : std::uint8_t {
  OfPhase,       ///< What the action's phase takes, or gives.
  Accumulators,  ///< The columns of `plan::partial_types`, in any phase.
  Rows,          ///< The aggregates' arguments, in any phase. Only going in.
};

/// The columns of `plan::partial_types`, named after the aggregate's result: `n`, or `total.0`, `total.1` and so on.
std::vector<ir::Field> accumulator_fields(const plan::Aggregate& aggregate, const std::string& result);

/// The aggregates of numbered groups. All of a group's accumulators lie in one record, so that a row touches one place.
class Aggregates {
 public:
  static constexpr bool one_row_a_key = false;

  /// Outside the Partial phase it gives accumulators only if it is `recoverable`. `results` name the aggregates in
  /// `fields`. They and the action must outlive it.
  explicit Aggregates(const plan::Group& action, bool recoverable = false, columns::Fields results = {});

  /// Makes empty groups, up to this number in all.
  void grow_to(std::size_t groups);
  /// Drops the groups, but keeps the room for their records.
  void clear();
  /// Makes these groups empty, which must be all that have had rows.
  void empty_groups(columns::Rows slots);
  /// Records of up to so many bytes are updated without being fetched ahead.
  void prefetch_only_above(std::size_t bytes) { cached_bytes_ = bytes; }
  /// Takes rows, or in the Final phase keys and partial accumulators, for the groups in these slots.
  void add(const columns::Batch& batch, columns::Rows slots, Form form = Form::OfPhase);
  /// Appends the results, or in the Partial phase the accumulators.
  void emit(Groups groups, std::vector<columns::Column>& out, Form form = Form::OfPhase) const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t record_bytes() const { return stride_; }
  [[nodiscard]] std::size_t max_keys_aside() const;
  /// Whether some aggregate keeps its values, so that combining rows hardly shrinks them.
  [[nodiscard]] bool keeps_values() const;

  [[nodiscard]] std::vector<ir::Field> fields() const;
  /// From now on it can give accumulators, even if it is not `recoverable`.
  void prepare_to_save();
  /// Leaves out the pieces of long lists.
  void save(columns::Rows slots, const state::ValueSink& sink);
  void restore(columns::Rows slots, Columns partials) { merge(slots, partials); }
  /// After `save`: shows those pieces, each batch with the index of its aggregate, which is below `most_with_pieces`.
  void save_pieces(state::Segments* out, const std::function<void(std::size_t, columns::Rows, columns::Column)>& show);
  void restore_pieces(std::size_t aggregate, columns::Rows slots, const columns::Column& pieces);
  static constexpr std::size_t most_with_pieces = 128;

 private:
  struct Part {
    std::unique_ptr<Accumulator> accumulator;
    std::size_t offset = 0;
    std::size_t partial_columns = 0;
    ListPieces pieces{};
  };

  class Feed;

  void renew_accumulators();
  void merge(columns::Rows slots, Columns partials);
  void add_by_lists(columns::Rows slots, std::span<Feed> feeds);
  void update(columns::Rows slots, std::span<Feed> feeds, bool merges);
  [[nodiscard]] States states(const Part& part) const { return {records_.data() + part.offset, stride_}; }

  const plan::Group* action_;
  columns::Fields results_;
  bool saves_;
  std::vector<Part> parts_;
  std::size_t stride_ = 0;
  std::size_t cached_bytes_ = std::size_t{1} << 20;
  columns::Buffer<std::byte> records_;
};

}  // namespace cleave::aggregates
