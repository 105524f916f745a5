#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "runtime/columns/batch.hpp"

namespace cleave::operators {

/// Follows the watermarks of a live match's two sides, and tells when one has run so far ahead that the other should
/// go first. To refuse it could stall the other, which may share its source or its writer.
class SidePace {
 public:
  /// A side is ahead while its watermark is above the other's by more than the `slack`.
  explicit SidePace(std::int64_t slack = 0) : slack_(slack) {}

  void take_rows(std::size_t port, std::size_t rows) {
    if (is_ahead(port)) sides_[port].rows_ahead += rows;
  }
  void advance(std::size_t port, std::int64_t time) {
    sides_[port].watermark = time;
    if (!is_ahead(1 - port)) sides_[1 - port].rows_ahead = 0;
  }
  void finish(std::size_t port) { advance(port, std::numeric_limits<std::int64_t>::max()); }

  [[nodiscard]] std::int64_t watermark(std::size_t port) const { return sides_[port].watermark; }
  /// For `Operator::can_wait`.
  [[nodiscard]] bool can_wait(std::size_t port) const { return sides_[port].rows_ahead > most_rows_ahead; }

 private:
  static constexpr std::size_t most_rows_ahead = 16 * columns::batch_rows;

  struct Side {
    std::int64_t watermark = std::numeric_limits<std::int64_t>::min();
    std::size_t rows_ahead = 0;  ///< Taken since it was last not ahead.
  };

  [[nodiscard]] bool is_ahead(std::size_t port) const {
    return sides_[port].watermark > __int128_t{sides_[1 - port].watermark} + slack_;
  }

  std::int64_t slack_;
  std::array<Side, 2> sides_{};
};

}  // namespace cleave::operators
