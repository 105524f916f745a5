#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

namespace cleave::worker {

/// What some shards know of the spans that a loop has yet to run. A span is named by its start.
struct SpanNews {
  std::optional<std::int64_t> next{};  ///< The earliest that they have a row of.
  /// They have all their rows of the spans below this. Nothing once no more will come.
  std::optional<std::int64_t> open{};
  std::int64_t watermark = std::numeric_limits<std::int64_t>::min();  ///< The highest that any of them has had.
  bool cut = false;
  bool drains = false;  ///< A signal has stopped the job's live inputs.
  void serialize(auto& archive) { archive(next, open, watermark, cut, drains); }

  void absorb(const SpanNews& other) {
    if (other.next && (!next || *other.next < *next)) next = other.next;
    if (other.open && (!open || *other.open < *open)) open = other.open;
    watermark = std::max(watermark, other.watermark);
    cut |= other.cut;
    drains |= other.drains;
  }
};

}  // namespace cleave::worker
