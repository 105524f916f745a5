#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "runtime/columns/selection.hpp"

namespace cleave::aggregates {

inline constexpr std::int64_t first_time = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t last_time = std::numeric_limits<std::int64_t>::max();

/// The arithmetic of windows, which is done in 128 bits so that it holds at both ends of time.
class WindowGrid {
 public:
  /// A stretch of time in which no window starts or ends.
  struct Pane {
    std::int64_t start = last_time;  ///< Or the first time, if it starts before that.
    std::int64_t last = first_time;
    std::int64_t windows = 0;  ///< How many cover it, of those whose bounds are times.
    std::int64_t latest = 0;   ///< The start of the last of them.
  };

  WindowGrid(std::int64_t every, std::int64_t size)
      : every_(every), size_(size), whole_steps_(size / every), rest_(size % every) {}

  [[nodiscard]] Pane pane_at(std::int64_t time) const {
    const std::int64_t remainder = time % every_;
    const std::int64_t offset = remainder < 0 ? remainder + every_ : remainder;
    const Wide step = Wide{time} - offset;
    const bool early = offset < rest_;
    Wide latest = step;
    Wide windows = Wide{whole_steps_} + (early ? 1 : 0);
    if (const Wide excess = latest + size_ - last_time; excess > 0) {
      const Wide skipped = (excess + every_ - 1) / every_;
      latest -= skipped * every_;
      windows -= skipped;
    }
    if (latest - (windows - 1) * every_ < first_time) {
      windows = latest < first_time ? 0 : (latest - first_time) / every_ + 1;
    }
    return {narrow(early ? step : step + rest_), narrow(step + (early ? rest_ : every_) - 1),
            narrow(std::max<Wide>(windows, 0)), narrow(latest)};
  }

  /// The rows that are in some window, and not below `lowest`. `note` is given the pane of each, in order.
  template <class Note>
  [[nodiscard]] columns::RowList locate(const columns::Column& column, std::size_t rows, Note note,
                                        std::int64_t lowest = first_time) const {
    const auto* const times = column.as<const std::int64_t>();
    const std::uint8_t* const nulls = column.nulls();
    Pane pane;
    return columns::rows_where(rows, [&](std::size_t row) {
      if (times[row] < pane.start || times[row] > pane.last) {
        pane = times[row] < lowest ? Pane() : pane_at(times[row]);
      }
      if (pane.windows == 0 || (nulls != nullptr && nulls[row] != 0)) return false;
      note(pane);
      return true;
    });
  }

  /// The lowest start of a window that ends after this time.
  [[nodiscard]] std::int64_t first_open(std::int64_t time) const {
    const Wide closed = Wide{time} - size_;
    return narrow(closed - (closed % every_ + every_) % every_ + every_);
  }

 private:
  using Wide = __int128_t;

  static std::int64_t narrow(Wide value) {
    return static_cast<std::int64_t>(std::clamp<Wide>(value, first_time, last_time));
  }

  std::int64_t every_;
  std::int64_t size_;
  std::int64_t whole_steps_;
  std::int64_t rest_;
};

}  // namespace cleave::aggregates
