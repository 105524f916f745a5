// The aggregates that pick or count values by their order.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "runtime/aggregates/accumulator.hpp"
#include "runtime/aggregates/extreme_score.hpp"
#include "runtime/aggregates/value_list.hpp"
#include "runtime/aggregates/with_bytes.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/columns/wide_vectors.hpp"
#include "runtime/state/key_table.hpp"

namespace cleave::aggregates {
namespace {

using columns::Text;
using ir::Reducer;

/// Keeps the highest score of each element. A score is at least the 0 that a group starts with. An optional
/// result has a flag after the scores, which a first value sets.
template <class Cell>
class Extreme final : public Accumulator {
 public:
  Extreme(Type result, bool lowest)
      : result_(std::move(result)), size_(result_.elements()), flip_(lowest ? std::numeric_limits<Score>::max() : 0) {}

  [[nodiscard]] std::size_t state_bytes() const override {
    return ((size_ + (result_.optional ? 1 : 0)) * sizeof(Score) + 7) / 8 * 8;
  }

  void add(States states, Rows slots, Columns arguments) override {
    const Column& values = arguments[0];
    if (values.type.is_array() || values.type.optional) return merge(states, slots, arguments);
    // Scores are worked out in vectors, which leaves little to do for each row.
    std::array<Score, 512> scores;
    columns::in_runs(slots.size(), scores.size(), [&](std::size_t first, std::size_t count) {
      columns::with_wide_vectors([from = values.as<const Cell>() + first, to = scores.data(), count, flip = flip_] {
        for (std::size_t row = 0; row < count; ++row) to[row] = extreme_score(from[row], flip);
      });
      with_score_finder(states, [&, some = slots.data() + first](auto score_at) {
#pragma GCC unroll 4
        for (std::size_t row = 0; row < count; ++row) raise_to(score_at(some[row]), scores[row]);
      });
    });
    if (!result_.optional) return;
    for (const std::uint32_t slot : slots) states.at<Score>(slot)[1] = 1;
  }

  void add_to_only(States states, Rows slots, Columns arguments) override {
    const Column& values = arguments[0];
    if (values.type.is_array() || values.type.optional) return merge(states, slots, arguments);
    Score best = *states.at<Score>(0);
    for (const Cell value : std::span(values.as<const Cell>(), slots.size())) raise(best, value, flip_);
    *states.at<Score>(0) = best;
    if (result_.optional) states.at<Score>(0)[1] = 1;
  }

  [[nodiscard]] bool adds_listed() const override { return !result_.is_array(); }
  void add_listed(States states, std::size_t slot, Rows rows, Columns arguments) override {
    const Cell* const values = arguments[0].as<const Cell>();
    Score best = *states.at<Score>(slot);
    for (const std::uint32_t row : rows) raise(best, values[row], flip_);
    *states.at<Score>(slot) = best;
    if (result_.optional) states.at<Score>(slot)[1] = 1;
  }

  void merge(States states, Rows slots, Columns partials) override {
    if (!partials[0].type.is_array() && !partials[0].type.optional) return add(states, slots, partials);
    const Score flip = flip_;
    const std::size_t size = size_;
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (partials[0].is_null(row)) continue;
      const Cell* const values = columns::elements_of<Cell>(partials[0], row);
      auto* const scores = states.at<Score>(slots[row]);
      for (std::size_t index = 0; index < size; ++index) raise(scores[index], values[index], flip);
      if (result_.optional) scores[size] = 1;
    }
  }

  void save(States states, Groups groups, std::vector<Column>& out) const override {
    out.push_back(result(states, groups));
  }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    if (!result_.is_array() && !result_.optional) return plain_result(states, groups);
    columns::DenseColumn made(result_, groups.count);
    auto* out = reinterpret_cast<Cell*>(made.elements);
    with_elements(result_, [&, flip = flip_, optional = result_.optional](auto size) {
      for (std::size_t row = 0; row < groups.count; ++row) {
        const Score* const scores = states.at<Score>(groups[row]);
        for (std::size_t index = 0; index < size; ++index) *out++ = columns::from_ordered<Cell>(scores[index] ^ flip);
        if (optional && scores[size] == 0) made.set_null(row);
      }
    });
    return std::move(made.column);
  }

 private:
  using Score = columns::Bits<Cell>;

  static void raise_to(Score& best, Score score) {
    const Score before = best;
    best = score > before ? score : before;
  }
  static void raise(Score& best, Cell value, Score flip) { raise_to(best, extreme_score(value, flip)); }

  /// Calls `use` with a function from a slot to its score, which needs no multiplication if a record is one word.
  static void with_score_finder(States states, auto use) {
    const auto finder = [start = states.start](auto stride) {
      return [start, stride](std::size_t slot) -> Score& { return *reinterpret_cast<Score*>(start + slot * stride); };
    };
    constexpr std::integral_constant<std::size_t, sizeof(std::uint64_t)> word;
    states.stride == word ? use(finder(word)) : use(finder(states.stride));
  }

  [[nodiscard]] Column plain_result(States states, Groups groups) const {
    Column made = Column::make(result_, groups.count);
    std::array<Score, 512> scores;
    columns::in_runs(groups.count, scores.size(), [&](std::size_t first, std::size_t count) {
      with_score_finder(states, [&](auto score_at) {
#pragma GCC unroll 4
        for (std::size_t row = 0; row < count; ++row) scores[row] = score_at(groups[first + row]);
      });
      columns::with_wide_vectors([from = scores.data(), to = made.as<Cell>() + first, count, flip = flip_] {
        for (std::size_t row = 0; row < count; ++row) to[row] = columns::from_ordered<Cell>(from[row] ^ flip);
      });
    });
    return made;
  }

  Type result_;
  std::size_t size_;
  Score flip_;
};

/// Keeps the least of the rows' bytes, which are a rank, a value, and the length of the rank. Text that is its own rank
/// has no separate one. The record holds the start of the best rank, which turns most rows away.
class BestRow final : public WithBytes {
 public:
  explicit BestRow(const plan::Aggregate& aggregate)
      : value_(aggregate.argument_types[0]),
        optional_(aggregate.result.optional),
        is_own_rank_(aggregate.reducer == Reducer::Min || aggregate.reducer == Reducer::Max) {
    const Reducer reducer = aggregate.reducer;
    if (is_own_rank_) value_.optional = false;
    if (reducer == Reducer::Max) value_order_ = columns::Collation::Descending;
    if (reducer == Reducer::MaxBy || reducer == Reducer::Last) rank_order_ = columns::Collation::Descending;
  }

  [[nodiscard]] std::size_t state_bytes() const override { return sizeof(std::uint64_t); }

  void add(States states, Rows slots, Columns arguments) override {
    const bool ranked = !is_own_rank_;
    const columns::EncodedRows leads({&arguments.back(), ranked ? rank_order_ : value_order_}, slots.size());
    find_contenders(states, slots, [&](std::size_t row) { return leads[row]; });
    if (contenders_.empty()) return;
    const Column chosen = ranked ? columns::gather(arguments[0], contenders_) : Column();
    const columns::EncodedRows values =
        ranked ? columns::EncodedRows({&chosen, value_order_}, contenders_.size()) : columns::EncodedRows();
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      const std::string_view best = bytes(contested_[index]);
      const std::string_view rank = ranked ? leads[contenders_[index]] : "";
      const std::string_view value = ranked ? values[index] : leads[contenders_[index]];
      if (!best.empty()) {
        const int order = rank.compare(best.substr(0, rank.size()));
        if (order > 0 || (order == 0 && value >= best.substr(rank.size(), value.size()))) continue;
      }
      const auto length = static_cast<std::uint32_t>(rank.size());
      replace(contested_[index], {rank, value, {reinterpret_cast<const char*>(&length), sizeof length}});
    }
  }

  void merge(States states, Rows slots, Columns partials) override {
    const Text* const offers = partials[0].as<const Text>();
    find_contenders(states, slots, [&](std::size_t row) -> std::optional<std::string_view> {
      const std::string_view offer = offers[row].view();
      if (offer.empty()) return std::nullopt;
      return offer.substr(0, is_own_rank_ ? offer.size() - sizeof(std::uint32_t) : rank_size(offer));
    });
    for (std::size_t index = 0; index < contenders_.size(); ++index) {
      const std::string_view offer = offers[contenders_[index]].view();
      const std::string_view best = bytes(contested_[index]);
      if (best.empty() || offer < best) replace(contested_[index], {offer});
    }
  }

  void save(States /*states*/, Groups groups, std::vector<Column>& out) const override {
    out.push_back(saved(groups, true));
  }

  [[nodiscard]] Column result(States /*states*/, Groups groups) const override {
    std::vector<const char*> cursors(groups.count);
    for (std::size_t row = 0; row < groups.count; ++row) {
      const std::string_view best = bytes(groups[row]);
      if (!best.empty()) cursors[row] = best.data() + rank_size(best);
    }
    return columns::decode(value_, value_order_, cursors, optional_);
  }

 private:
  static std::size_t rank_size(std::string_view row) {
    return columns::load<std::uint32_t>(row.data() + row.size() - sizeof(std::uint32_t));
  }

  /// Higher for a lesser rank, by its first 8 bytes.
  static std::uint64_t score_of(std::string_view rank) {
    std::uint64_t head = 0;
    if (rank.size() >= sizeof head) return ~columns::big_endian(columns::load<std::uint64_t>(rank.data()));
    rank.copy(reinterpret_cast<char*>(&head), rank.size());
    return ~columns::big_endian(head);
  }

  /// Lists and fetches the rows that may be better than the best so far.
  void find_contenders(States states, Rows slots, auto rank_of) {
    contenders_.clear();
    contested_.clear();
    for (std::uint32_t row = 0; row < slots.size(); ++row) {
      const std::optional<std::string_view> rank = rank_of(row);
      std::uint64_t& best = *states.at<std::uint64_t>(slots[row]);
      if (!rank || score_of(*rank) < best) continue;
      best = score_of(*rank);
      contenders_.push_back(row);
      contested_.push_back(slots[row]);
    }
    fetch(contested_);
  }

  Type value_;
  bool optional_;
  bool is_own_rank_;
  std::vector<std::uint32_t> contenders_;  ///< Rows.
  std::vector<std::uint32_t> contested_;   ///< Their slots.
  columns::Collation value_order_ = columns::Collation::Ascending;
  columns::Collation rank_order_ = columns::Collation::Ascending;
};

/// One table holds the pairs of group and value. A combiner also lists each group's values, to send them on.
class CountDistinct final : public WithBytes {
 public:
  CountDistinct(const Type& value, bool lists)
      : value_{value.scalar, value.shape}, lists_(lists), pairs_({{Scalar::I32}, value_}) {}

  [[nodiscard]] std::size_t state_bytes() const override { return sizeof(std::int64_t); }
  [[nodiscard]] std::size_t bytes_aside() const override {
    constexpr std::size_t pair_bytes = 64;
    return WithBytes::bytes_aside() + pairs_.size() * pair_bytes;
  }
  [[nodiscard]] std::size_t keys_aside() const override { return pairs_.size(); }

  void add(States states, Rows slots, Columns arguments) override {
    const Column groups = Column::make({Scalar::I32}, slots.size());
    std::ranges::copy(slots, groups.as<std::uint32_t>());
    std::size_t next = pairs_.size();
    const Rows pairs = pairs_.insert({slots.size(), {groups, arguments[0]}});
    if (next == pairs_.size()) return;
    if (lists_) fetch(slots);
    const columns::EncodedRows values({arguments.data(), columns::Collation::Key}, lists_ ? slots.size() : 0);
    for (std::size_t row = 0; row < slots.size(); ++row) {
      if (pairs[row] != next) continue;
      ++next;
      ++*states.at<std::int64_t>(slots[row]);
      if (lists_) append(slots[row], listed(values[row]));
    }
  }

  void merge(States states, Rows slots, Columns partials) override {
    std::vector<const char*> cursors;
    std::vector<std::uint32_t> owners;
    const auto flush = [&] {
      const Column values = columns::decode(value_, columns::Collation::Key, cursors);
      add(states, owners, {&values, 1});
      cursors.clear();
      owners.clear();
    };
    for (std::size_t row = 0; row < slots.size(); ++row) {
      for (std::string_view rest = partials[0].as<const Text>()[row].view(); !rest.empty();) {
        cursors.push_back(rest.data());
        owners.push_back(slots[row]);
        rest.remove_prefix(listed_size(value_, rest));
        if (cursors.size() == columns::batch_rows) flush();
      }
    }
    flush();
  }

  void prepare_to_save() override {
    if (std::exchange(lists_, true)) return;
    columns::in_runs(pairs_.size(), columns::batch_rows, [&](std::size_t first, std::size_t count) {
      const std::vector<Column> pairs = pairs_.keys(SlotRun{first, count});
      const Rows slots(pairs[0].as<const std::uint32_t>(), count);
      const columns::EncodedRows values({&pairs[1], columns::Collation::Key}, count);
      fetch(slots);
      for (std::size_t row = 0; row < count; ++row) append(slots[row], listed(values[row]));
    });
  }
  void save(States /*states*/, Groups groups, std::vector<Column>& out) const override {
    out.push_back(saved(groups, false));
  }
  [[nodiscard]] bool saves_lists() const override { return true; }
  [[nodiscard]] std::string_view list(std::size_t slot) const override { return bytes(slot); }

  [[nodiscard]] Column result(States states, Groups groups) const override {
    return make_count({})->result(states, groups);
  }

 private:
  Type value_;
  bool lists_;
  state::KeyTable pairs_;
};

}  // namespace

std::unique_ptr<Accumulator> make_extreme(const plan::Aggregate& aggregate) {
  std::unique_ptr<Accumulator> made;
  columns::with_number_type(aggregate.result.scalar, [&]<class Cell>(Cell) {
    made = std::make_unique<Extreme<Cell>>(aggregate.result, aggregate.reducer == Reducer::Min);
  });
  return made;
}

std::unique_ptr<Accumulator> make_best_row(const plan::Aggregate& aggregate) {
  return std::make_unique<BestRow>(aggregate);
}

std::unique_ptr<Accumulator> make_count_distinct(const plan::Aggregate& aggregate, bool saves) {
  return std::make_unique<CountDistinct>(aggregate.argument_types[0], saves);
}

}  // namespace cleave::aggregates
