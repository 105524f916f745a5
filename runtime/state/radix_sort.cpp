#include "runtime/state/radix_sort.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/columns/buffer.hpp"

namespace cleave::state {
namespace {

/// A most-significant-digit radix sort of prefix-free keys. It moves eight bytes of each key with its row's
/// number, and reads the next eight only for rows that tie.
class RadixSort {
 public:
  RadixSort(const columns::EncodedRows& keys, std::size_t rows) : keys_(keys) {
    items_.grow_to(rows);
    spare_.grow_to(rows);
    for (std::uint32_t row = 0; row < rows; ++row) items_[row] = {word_of(row, 0), row};
    tasks_.push_back({0, rows, 0});
    while (!tasks_.empty()) {
      const Task task = tasks_.back();
      tasks_.pop_back();
      run(task);
    }
  }

  [[nodiscard]] columns::RowList order() const {
    columns::RowList rows(items_.size());
    for (std::size_t index = 0; index < rows.size(); ++index) rows[index] = items_[index].row;
    return rows;
  }

 private:
  struct Item {
    std::uint64_t word;
    std::uint32_t row;
  };
  /// Items whose keys agree before `depth`, and whose words are the bytes there.
  struct Task {
    std::size_t first;
    std::size_t count;
    std::size_t depth;
  };
  static constexpr std::size_t few = 24;
  static constexpr int max_digit_bits = 11;

  /// What follows a key's end may be read with it: two keys differ before either ends, so it decides nothing.
  [[nodiscard]] std::uint64_t word_of(std::uint32_t row, std::size_t depth) const {
    return columns::big_endian(columns::load<std::uint64_t>(keys_[row].data() + depth));
  }

  void run(Task task) {
    const std::span items(items_.data() + task.first, task.count);
    if (task.count <= few) return insert_each(items);
    std::uint64_t differing = 0;
    for (const Item& item : items) differing |= item.word ^ items[0].word;
    if (differing != 0) return distribute(task, static_cast<int>(std::bit_width(differing)));
    task.depth += 8;
    if (task.depth >= keys_[items[0].row].size()) return;
    for (Item& item : items) item.word = word_of(item.row, task.depth);
    tasks_.push_back(task);
  }

  /// Orders the items by the highest of the `width` low bits in which their words differ.
  void distribute(const Task& task, int width) {
    const std::span items(items_.data() + task.first, task.count);
    const int bits = std::min({width, max_digit_bits, static_cast<int>(std::bit_width(task.count)) - 1});
    const auto digit = [shift = width - bits, mask = (1U << bits) - 1](const Item& item) {
      return item.word >> shift & mask;
    };
    ends_.assign(std::size_t{1} << bits, 0);
    for (const Item& item : items) ++ends_[digit(item)];
    std::uint32_t total = 0;
    for (std::uint32_t& end : ends_) total += std::exchange(end, total);
    for (const Item& item : items) spare_[ends_[digit(item)]++] = item;
    std::copy_n(spare_.data(), task.count, items.begin());
    std::size_t start = 0;
    for (const std::size_t end : ends_) {
      if (end - start > few) {
        tasks_.push_back({task.first + start, end - start, task.depth});
      } else if (end - start > 1) {
        insert_each(items.subspan(start, end - start));
      }
      start = end;
    }
  }

  void insert_each(std::span<Item> items) const {
    const auto is_before = [this](const Item& left, const Item& right) {
      return left.word != right.word ? left.word < right.word : keys_[left.row] < keys_[right.row];
    };
    for (std::size_t next = 1; next < items.size(); ++next) {
      const Item item = items[next];
      std::size_t index = next;
      for (; index > 0 && is_before(item, items[index - 1]); --index) items[index] = items[index - 1];
      items[index] = item;
    }
  }

  const columns::EncodedRows& keys_;
  columns::Buffer<Item> items_;
  columns::Buffer<Item> spare_;
  std::vector<std::uint32_t> ends_;
  std::vector<Task> tasks_;
};

}  // namespace

columns::EncodedRows encode_sort_keys(const columns::Batch& rows, std::span<const std::uint8_t> descending,
                                      const columns::Column* ties) {
  using enum columns::Collation;
  std::vector<columns::Collated> keys;
  keys.reserve(descending.size() + 1);
  for (const std::uint8_t descends : descending) {
    keys.push_back({&rows.columns[keys.size()], descends != 0 ? Descending : Ascending});
  }
  if (ties != nullptr) keys.push_back({ties});
  return {keys, rows.rows};
}

columns::RowList radix_sort(const columns::EncodedRows& keys, std::size_t rows) {
  return RadixSort(keys, rows).order();
}

columns::Column keys_as_positions(const columns::EncodedRows& keys, columns::Rows rows) {
  columns::Column positions = columns::Column::make({columns::Scalar::Str}, rows.size());
  positions.payload = keys.owner();
  for (const std::uint32_t row : rows) __builtin_prefetch(keys[row].data(), 0, 2);
  std::ranges::transform(rows, positions.as<columns::Text>(),
                         [&](std::uint32_t row) { return columns::Text(keys[row]); });
  return positions;
}

}  // namespace cleave::state
