#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/columns/fields.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/row_log.hpp"
#include "runtime/state/row_store.hpp"

namespace cleave::state {

/// A row of a Timelines, and when it happened.
struct Moment {
  std::int64_t time;
  std::uint32_t row;
  std::uint32_t arrival;  ///< Higher for a row of its key that came later. Unlike `row`, it outlasts a checkpoint.

  bool operator<(const Moment& other) const { return time != other.time ? time < other.time : arrival < other.arrival; }
};

/// The moments of one key, in a few *runs* that each ascend by time, and at one time by arrival. It sorts only when it
/// is read, and merges two runs only when that costs about as much as the newer one did.
class Timeline {
 public:
  void add(Moment moment) {
    if (sorted_ == moments_.size() && (sorted_ == 0 || moments_.back() < moment)) ++sorted_;
    moments_.push_back(moment);
  }

  /// Calls `use` with each run.
  template <class Use>
  void each_run(Use use) {
    if (sorted_ != moments_.size()) sort_tail();
    std::size_t first = 0;
    for (const std::uint32_t next : breaks_) {
      use(std::span<const Moment>(moments_).subspan(first, next - first));
      first = next;
    }
    use(std::span<const Moment>(moments_).subspan(first));
  }
  /// All of them as one run, valid until the next change.
  std::span<const Moment> merged() {
    if (sorted_ != moments_.size()) sort_tail();
    while (!breaks_.empty()) merge_last(true);
    return moments_;
  }
  /// Whether it has more than one at this time.
  bool repeats(std::int64_t time);
  [[nodiscard]] std::size_t size() const { return moments_.size(); }

 private:
  void sort_tail();
  /// False if the last two runs stay apart.
  bool merge_last(bool at_any_cost);

  std::vector<Moment> moments_;
  std::vector<std::uint32_t> breaks_;  ///< Where each run but the first starts.
  std::size_t sorted_ = 0;             ///< The moments from here on are in no run yet.
};

/// The moments of a run that are at this time or later.
inline std::span<const Moment> from_time(std::span<const Moment> run, std::int64_t time) {
  return {std::ranges::lower_bound(run, time, {}, &Moment::time), run.end()};
}

/// Rows by key, and for each key in order of time. A row with a null in its key or its time is left out.
class Timelines {
 public:
  struct Layout {
    std::size_t keys = 0;        ///< So many leading columns.
    std::size_t time = 0;        ///< A column of times or of i64s.
    std::size_t first_kept = 0;  ///< `rows` has the columns from here on.
  };

  /// `fields` are those of the batches that it is given.
  Timelines(columns::Fields fields, Layout layout);

  void add(const columns::Batch& batch);
  /// The slot of each row's key, or `absent`. They are valid until the next call of this or of `add`.
  columns::Rows find(const columns::Batch& batch) { return keys_.find(batch); }
  /// Of a slot below `slot_end`. None is empty.
  [[nodiscard]] Timeline& operator[](std::size_t slot) { return lines_[slot]; }
  [[nodiscard]] std::size_t slot_end() const { return lines_.size(); }
  [[nodiscard]] columns::Batch keys(columns::Rows slots) const { return keys_.keys(slots); }
  [[nodiscard]] const RowStore& rows() const { return rows_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  /// Whether it has grown so much since the last `drop_below` that another costs no more than that growth did.
  [[nodiscard]] bool has_doubled() const;
  /// Frees the rows below that time, and the keys that then have none. With `keeps_newest`, each key keeps the last
  /// of them. Rows and slots are numbered anew; what was gathered stays valid.
  void drop_below(std::int64_t time, bool keeps_newest = false);
  void clear() { *this = Timelines(fields_, layout_); }

  /// Saves each row once: its key, time, kept columns and arrival.
  void save(Saver& out, std::size_t port);
  void restore(const columns::Batch& batch);

 private:
  /// Where a row stands.
  struct Place {
    std::uint32_t slot;
    Moment moment;
  };

  /// The batch is the keys, the time, and the kept columns. Without `arrivals` its rows come after all others.
  void insert(columns::Batch batch, const std::int64_t* arrivals);
  /// These rows, as `insert` takes them.
  [[nodiscard]] columns::Batch copy(std::span<const Place> places) const;

  std::vector<ir::Field> fields_;
  Layout layout_;
  KeySet keys_;
  std::vector<Timeline> lines_;
  RowStore rows_;
  std::uint32_t next_arrival_ = 0;
  std::size_t bytes_ = 0;  ///< About how much it holds.
  std::size_t bytes_after_drop_ = 0;
  std::optional<std::vector<Place>> places_;  ///< By row, once they have been saved.
  RowLog log_;
};

}  // namespace cleave::state
