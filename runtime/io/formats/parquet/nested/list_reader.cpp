#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/io/formats/parquet/leaf_reader.hpp"
#include "runtime/io/formats/parquet/nested/readers.hpp"
#include "runtime/io/formats/parquet/nested/shape.hpp"

namespace cleave::io::parquet {
namespace {

/// The levels of a row of the right shape are always the same, so rows are compared with those, and their arrays are
/// the leaf's values where they lie.
class ListReader final : public FieldReader {
 public:
  ListReader(const GroupInput& group, const Node& node, const ir::Type& type)
      : type_(type),
        allowance_(group.source.allowance),
        shape_(shape_of(group.schema, node)),
        levels_(list_levels(shape_)),
        leaf_(group.open(node.first_leaf, type.scalar)) {
    // An empty list has one entry, and nothing inside it has any.
    const auto depth = static_cast<std::size_t>(std::ranges::find(type.shape, 0) - type.shape.begin());
    repetitions_ = {0};
    for (std::size_t dimension = depth; dimension-- > 0;) {
      const std::size_t inner = repetitions_.size();
      repetitions_.resize(inner * static_cast<std::size_t>(type.shape[dimension]));
      for (std::size_t at = inner; at < repetitions_.size(); ++at) {
        repetitions_[at] = at % inner == 0 ? levels_[dimension]->repeats : repetitions_[at - inner];
      }
    }
    definitions_.assign(repetitions_.size(), levels_[depth]->present);
  }

  columns::Column read(std::size_t rows, Misfits& misfits) override {
    leaf_->read_entries(rows, entries_);
    columns::Column column = columns::Column::make(type_, rows);
    if (type_.optional) std::fill_n(column.nulls(), rows, 0);
    const std::shared_ptr<std::byte> values = std::exchange(entries_.values, {}).cells;
    const std::size_t bytes = type_.bytes();
    if (bytes != 0 && is_regular(rows)) {
      for (std::size_t row = 0; row < rows; ++row) column.as<std::byte*>()[row] = values.get() + row * bytes;
      column.payload = values;
    } else {
      // The good rows keep the values of the others alive.
      allowance_.keep(entries_.value_count * byte_width(type_.scalar));
      const std::shared_ptr<std::byte> zeros = columns::allocate(std::max<std::size_t>(bytes, 1));
      std::memset(zeros.get(), 0, bytes);
      sort_out(rows, values.get(), zeros.get(), column, misfits);
      column.payload = values ? columns::join_owners({values, zeros}) : zeros;
    }
    return column;
  }

  void skip(std::uint64_t rows) override { leaf_->skip(rows); }

 private:
  /// Whether every row is an array.
  [[nodiscard]] bool is_regular(std::size_t rows) const {
    const std::vector<std::uint8_t>& all = entries_.repetitions;
    return entries_.misfits.empty() && all.size() == rows * repetitions_.size() && entries_.value_count == all.size() &&
           rows != 0 && std::equal(repetitions_.begin(), repetitions_.end(), all.begin()) &&
           std::equal(all.begin() + std::ssize(repetitions_), all.end(), all.begin());
  }

  void sort_out(std::size_t rows, std::byte* values, std::byte* zeros, const columns::Column& column,
                Misfits& misfits) const {
    const std::span<const std::uint8_t> all = entries_.repetitions;
    const std::size_t width = byte_width(type_.scalar);
    auto misfit = entries_.misfits.begin();
    std::size_t entry = 0;
    std::size_t value = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t count = std::find(all.begin() + entry + 1, all.end(), 0) - all.begin() - entry;
      const auto repetitions = all.subspan(entry, count);
      const auto definitions = std::span(entries_.definitions).subspan(entry, count);
      const std::size_t end = value + std::ranges::count(definitions, levels_.back()->present);
      while (misfit != entries_.misfits.end() && misfit->index < value) ++misfit;
      std::byte* array = zeros;
      if (definitions.front() < shape_.present && type_.optional) {
        column.nulls()[row] = 1;
        array = nullptr;
      } else if (!std::ranges::equal(repetitions, repetitions_) || !std::ranges::equal(definitions, definitions_)) {
        misfits.push_back({row, flaw_of(repetitions, definitions)});
      } else if (misfit != entries_.misfits.end() && misfit->index < end) {
        misfits.push_back({row, misfit->reason});
      } else if (end != value) {
        array = values + value * width;
      }
      column.as<std::byte*>()[row] = array;
      entry += count;
      value = end;
    }
  }

  [[nodiscard]] std::string flaw_of(std::span<const std::uint8_t> repetitions,
                                    std::span<const std::uint8_t> definitions) const {
    if (definitions.front() < shape_.present) return null_reason(type_);
    const std::int64_t length =
        definitions.front() < shape_.filled ? 0 : 1 + std::ranges::count(repetitions, shape_.repeats);
    std::string what = "a list with a null in it";
    if (length != type_.shape.front()) {
      what = fmt::format("a list of length {}", length);
    } else if (!std::ranges::equal(repetitions, repetitions_)) {
      what = "a list of lists of other lengths";
    }
    return list_reason(what, type_);
  }

  ir::Type type_;
  Allowance& allowance_;
  Shape shape_;
  std::vector<const Shape*> levels_;
  std::unique_ptr<LeafReader> leaf_;
  /// Of a row that fits, like the next.
  std::vector<std::uint8_t> repetitions_;
  std::vector<std::uint8_t> definitions_;
  Entries entries_;
};

}  // namespace

std::string list_reason(std::string_view what, const ir::Type& type) {
  return fmt::format(": {} is not of type {}; a `str` field takes any list, as JSON", what,
                     to_string(ir::Type{type.scalar, type.shape}));
}

std::unique_ptr<FieldReader> make_list_reader(const GroupInput& group, const Node& node, const ir::Type& type) {
  return std::make_unique<ListReader>(group, node, type);
}

}  // namespace cleave::io::parquet
