#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/checkpoint/metadata.hpp"
#include "runtime/coordinator/coordinator.hpp"
#include "runtime/io/source.hpp"

namespace cleave::worker {

/// The newest time of each sender of an input, and that of the input, which follows the sender that is furthest behind
/// and never goes back. It is told of the input's splits in their order, and knows nothing else, so a replay gives the
/// same times.
class SenderTimes {
 public:
  explicit SenderTimes(std::optional<ir::Watermark> watermark) : watermark_(watermark) {}

  /// Takes a split that has no rows.
  void take_mark(const io::Arrival& arrival, const std::string& name);
  /// Takes a section that has, and says what they are judged by.
  message::SectionTimes take_rows(const io::Arrival& arrival, const message::SectionSummary& section);

  /// The lowest time that is not late.
  [[nodiscard]] std::int64_t watermark() const;
  /// The newest time that gives this watermark.
  [[nodiscard]] std::int64_t newest_for(std::int64_t watermark) const;
  /// Without `behind_is_read`.
  io::Pace pace();
  [[nodiscard]] InputProgress progress(std::size_t input, const io::Backlogs& backlogs) const;

  void save(checkpoint::InputMark& mark) const;
  void restore(const checkpoint::InputMark& mark);

 private:
  struct Sender {
    std::string name{};
    std::int64_t newest = earliest_time;
    bool idle = true;
    std::uint64_t bytes_ahead = 0;  ///< What it has sent since the input last caught up with it.
  };

  /// The first of so many.
  std::int64_t take_stamps(const io::Arrival& arrival, std::int64_t count);
  [[nodiscard]] bool stamps_watermark(const io::Arrival& arrival) const {
    return watermark_ && arrival.stamp == watermark_->field;
  }
  void set_idle(std::uint64_t number, Sender& sender, bool idle);
  void raise(std::uint64_t number, Sender& sender, std::int64_t newest);
  void follow_senders();
  /// Stamped rows are never out of order, so they need none.
  [[nodiscard]] std::int64_t allowance() const { return watermark_ && !stamped_ ? watermark_->allowance : 0; }
  [[nodiscard]] std::optional<std::int64_t> shown_watermark(std::int64_t newest) const;

  std::optional<ir::Watermark> watermark_;
  std::map<std::uint64_t, Sender> senders_;
  std::set<std::pair<std::int64_t, std::uint64_t>> active_;  ///< The newest time and number of those that are not idle.
  std::set<std::uint64_t> ahead_;
  std::int64_t newest_ = earliest_time;
  std::int64_t furthest_ = earliest_time;  ///< Of any sender, even one that has left.
  std::int64_t next_stamp_ = earliest_time;
  bool stamped_ = false;  ///< `newest_` is the least stamp that a row can still get.
};

}  // namespace cleave::worker
