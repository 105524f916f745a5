#pragma once

#include <cstddef>
#include <memory>

#include "planner/plan/actions.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/state/saver.hpp"

namespace cleave::state {

/// What the rows of one batch did to the tallies.
struct Votes {
  std::size_t taken = 0;       ///< The rows before the first that is one too many for its key.
  columns::RowList reached{};  ///< Those that made their key's count.
  columns::RowList counted{};  ///< Only with aggregates: those that passed `when`, up to their key's count.
};

/// For each key of a quorum, how many rows it has had, and how many of them passed `when`.
class Tallies {
 public:
  virtual ~Tallies() = default;
  /// Replaces the contents of `votes`.
  virtual void count(const columns::Batch& batch, Votes& votes) = 0;
  /// How many keys it holds.
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Saves a table of kind 0: each key, and an array of its two numbers.
  virtual void save(Saver& out) = 0;
  virtual void restore(const columns::Batch& batch) = 0;
};

/// The quorum must outlive them.
std::unique_ptr<Tallies> make_tallies(const plan::Quorum& quorum, columns::Fields keys, std::size_t shard);

}  // namespace cleave::state
