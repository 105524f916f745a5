// The aggregates that keep every value until the end.
#include <algorithm>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/aggregates/growing_ranks.hpp"
#include "runtime/aggregates/value_list.hpp"
#include "runtime/aggregates/with_bytes.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/rank.hpp"

namespace cleave::aggregates {
namespace {

/// A value list for each group.
class Listed : public WithBytes {
 public:
  explicit Listed(plan::Aggregate aggregate) : aggregate_(std::move(aggregate)), layout_(aggregate_) {}

  void add(States /*states*/, Rows slots, Columns arguments) override {
    add_entries(slots, columns::EncodedRows({arguments.data()}, slots.size()));
  }
  void merge(States /*states*/, Rows slots, Columns partials) override {
    fetch(slots);
    const auto* const lists = partials[0].as<const columns::Text>();
    for (std::size_t row = 0; row < slots.size(); ++row) append(slots[row], lists[row].view());
  }
  void save(States /*states*/, Groups groups, std::vector<Column>& out) const override {
    out.push_back(saved(groups, false));
  }
  [[nodiscard]] bool saves_lists() const override { return true; }
  [[nodiscard]] std::string_view list(std::size_t slot) const override { return bytes(slot); }

 protected:
  void add_entries(Rows slots, const columns::EncodedRows& entries) {
    fetch(slots);
    for (std::size_t row = 0; row < slots.size(); ++row) append(slots[row], listed(entries[row]));
  }

  void entries_of(std::string_view list, std::vector<std::string_view>& entries) const {
    entries.clear();
    for (std::string_view rest = list; !rest.empty(); rest.remove_prefix(entries.back().size())) {
      entries.push_back(layout_.first_of(rest));
    }
  }

  /// Of values that take 4 or 8 bytes.
  void words_of(std::string_view all, std::vector<std::uint64_t>& words) const {
    const std::size_t width = layout_.value.bytes();
    words.resize(all.size() / width);
    for (std::size_t at = 0; at < words.size(); ++at) words[at] = listed_word(all.data() + at * width, width);
  }

  plan::Aggregate aggregate_;
  ListLayout layout_;
};

class Quantile final : public Listed {
 public:
  using Listed::Listed;

  [[nodiscard]] Column result(States /*states*/, Groups groups) const override {
    std::vector<const char*> cursors(groups.count);
    std::vector<std::uint64_t> chosen_words(groups.count);
    std::vector<std::uint64_t> words;
    std::vector<std::string_view> views;
    std::list<std::string> chosen_texts;
    const std::size_t width = layout_.value.bytes();
    for (std::size_t row = 0; row < groups.count; ++row) {
      if (bytes_in_turn(groups, row).empty()) continue;
      if (width == 8 || width == 4) {
        const auto [heaps, unseen] = growing_words_.ask(groups[row], bytes(groups[row]));
        words_of(unseen, words);
        chosen_words[row] = columns::big_endian(heaps != nullptr ? choose(*heaps, words) : choose(words));
        cursors[row] = reinterpret_cast<const char*>(&chosen_words[row]);
      } else {
        const auto [heaps, unseen] = growing_texts_.ask(groups[row], bytes(groups[row]));
        entries_of(unseen, views);
        if (heaps == nullptr) {
          cursors[row] = choose(views).data();
          continue;
        }
        // A value is decoded a word at a time.
        cursors[row] = chosen_texts.emplace_back(choose(*heaps, views)).append(columns::EncodedRows::padding, 0).data();
      }
    }
    return columns::decode(layout_.value, columns::Collation::Ascending, cursors, aggregate_.result.optional);
  }

 private:
  template <class Value>
  Value choose(std::vector<Value>& values) const {
    const auto chosen = values.begin() + (columns::quantile_rank(aggregate_.fraction, values.size()) - 1);
    std::nth_element(values.begin(), chosen, values.end());
    return *chosen;
  }
  template <class Value, class Shown>
  const Value& choose(RankHeaps<Value>& heaps, const std::vector<Shown>& added) const {
    heaps.add(added);
    return heaps.at(columns::quantile_rank(aggregate_.fraction, heaps.size()));
  }

  mutable GrowingRanks<std::uint64_t> growing_words_;
  mutable GrowingRanks<std::string> growing_texts_;
};

class Median final : public Listed {
 public:
  using Listed::Listed;

  [[nodiscard]] Column result(States /*states*/, Groups groups) const override {
    columns::DenseColumn made(aggregate_.result, groups.count);
    std::vector<std::uint64_t> words;
    for (std::size_t row = 0; row < groups.count; ++row) {
      const auto [heaps, unseen] = growing_.ask(groups[row], bytes_in_turn(groups, row));
      words_of(unseen, words);
      if (heaps != nullptr) {
        heaps->add(words);
        const std::uint64_t lower = heaps->at((heaps->size() + 1) / 2);
        made.column.as<double>()[row] = halfway(layout_.value.scalar, lower, heaps->at(heaps->size() / 2 + 1));
        continue;
      }
      if (words.empty()) {
        made.set_null(row);
        continue;
      }
      const auto upper = words.begin() + std::ssize(words) / 2;
      std::nth_element(words.begin(), upper, words.end());
      const std::uint64_t lower = words.size() % 2 == 1 ? *upper : *std::max_element(words.begin(), upper);
      made.column.as<double>()[row] = halfway(layout_.value.scalar, lower, *upper);
    }
    return std::move(made.column);
  }

 private:
  mutable GrowingRanks<std::uint64_t> growing_;
};

class Concat final : public Listed {
 public:
  using Listed::Listed;

  void add(States states, Rows slots, Columns arguments) override {
    if (!layout_.positioned) return Listed::add(states, slots, arguments);
    Column positions = arguments[1];
    if (positions.type.scalar != Scalar::Str) {
      // Their bytes are few enough to stand in the views.
      positions = Column::make({Scalar::Str}, slots.size());
      for (std::size_t row = 0; row < slots.size(); ++row) {
        positions.as<columns::Text>()[row] = columns::Text(columns::position_bytes(arguments[1], row));
      }
    }
    const columns::Collated parts[] = {{&positions}, {arguments.data()}};
    add_entries(slots, columns::EncodedRows(parts, slots.size()));
  }

  [[nodiscard]] Column result(States /*states*/, Groups groups) const override {
    JoinedTexts joined(aggregate_, groups.count);
    std::vector<std::string_view> entries;
    for (std::size_t row = 0; row < groups.count; ++row) {
      if (joined.set_sorted(row, bytes_in_turn(groups, row))) continue;
      entries_of(bytes(groups[row]), entries);
      joined.set(row, entries);
    }
    return joined.column();
  }
};

}  // namespace

std::unique_ptr<Accumulator> make_quantile(const plan::Aggregate& aggregate) {
  return std::make_unique<Quantile>(aggregate);
}

std::unique_ptr<Accumulator> make_median(const plan::Aggregate& aggregate) {
  return std::make_unique<Median>(aggregate);
}

std::unique_ptr<Accumulator> make_concat(const plan::Aggregate& aggregate) {
  return std::make_unique<Concat>(aggregate);
}

}  // namespace cleave::aggregates
