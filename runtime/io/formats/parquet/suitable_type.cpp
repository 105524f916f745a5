#include "runtime/io/formats/parquet/suitable_type.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "runtime/io/empty_batch.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"
#include "runtime/io/formats/parquet/leaf_reader.hpp"
#include "runtime/io/formats/parquet/nested/shape.hpp"
#include "runtime/io/formats/parquet/own_scalar.hpp"
#include "runtime/io/formats/parquet/splitting.hpp"

namespace cleave::io::parquet {
namespace {

/// The extents of the first list of each depth in a row, if they account for all of its values.
std::optional<std::vector<std::int64_t>> extents_of(const Entries& row, const std::vector<const Shape*>& levels) {
  std::vector<std::int64_t> extents;
  std::size_t elements = 1;
  for (const Shape* const list : std::span(levels).first(levels.size() - 1)) {
    const auto rest = std::span(row.repetitions).subspan(1);
    const auto end = std::ranges::find_if(rest, [&](std::uint8_t level) { return level < list->repeats; });
    elements *= extents.emplace_back(1 + std::count(rest.begin(), end, list->repeats));
    if (elements > row.value_count) return {};
  }
  return extents;
}

/// Tries types on one column.
class ColumnTrial {
 public:
  ColumnTrial(const StoredFile& file, const Footer& footer, std::size_t node)
      : schema_(footer.schema), nodes_{node}, node_(schema_.nodes[node]), source_{&file}, file_bytes_(footer.offset) {
    std::vector<std::int32_t> leaves(node_.leaf_count);
    std::iota(leaves.begin(), leaves.end(), static_cast<std::int32_t>(node_.first_leaf));
    for (const RowGroup& group : footer.metadata.row_groups) {
      if (group.num_rows != 0) groups_.push_back(whole_group(footer, group, 0, leaves));
    }
  }

  std::optional<ir::Type> best() {
    for (ir::Type type : candidates()) {
      if (!mismatch(schema_, node_, type).empty()) continue;
      if (!counts_nulls() && fits(type)) return type;
      type.optional = true;
      if (fits(type)) return type;
    }
    return {};
  }

 private:
  std::vector<ir::Type> candidates() {
    const Shape shape = shape_of(schema_, node_);
    const std::vector<const Shape*> levels = list_levels(shape);
    const Shape& element = *levels.back();
    const auto scalar = element.form == Shape::Form::Value ? own_scalar(element.node->type) : std::nullopt;
    std::vector<ir::Type> types;
    if (scalar && levels.size() == 1) {
      // A writer's default, such as Spark's DECIMAL(38, 18), leaves little room before the point.
      if (is_decimal(*scalar) && scale_of(*scalar) > 9) {
        for (const int scale : {2, 4, 6, 9}) types.push_back({ir::decimal_of(scale)});
      }
      types.push_back({*scalar});
      if (is_decimal(*scalar)) types.push_back({ir::Scalar::F64});
    } else if (scalar && (is_number(*scalar) || is_decimal(*scalar) || scalar == ir::Scalar::Bool)) {
      if (auto extents = first_extents(levels, *scalar)) types.push_back({*scalar, std::move(*extents)});
    }
    if (types.empty() || types.back().scalar != ir::Scalar::Str) types.push_back({ir::Scalar::Str});
    return types;
  }

  /// Of the first row that is not null.
  std::optional<std::vector<std::int64_t>> first_extents(const std::vector<const Shape*>& levels, ir::Scalar scalar) {
    constexpr std::size_t most_dimensions = 32;
    if (levels.size() - 1 > most_dimensions) return {};
    Entries entries;
    for (const Stretch& group : groups_) {
      const std::unique_ptr<LeafReader> leaf = input_of(group).open(node_.first_leaf, scalar);
      for (std::int64_t row = 0; row < group.group_rows; ++row) {
        source_.allowance.renew(file_bytes_);
        leaf->read_entries(1, entries);
        if (entries.definitions.front() >= levels.front()->present) return extents_of(entries, levels);
      }
    }
    return {};
  }

  [[nodiscard]] bool counts_nulls() const {
    return node_.is_flat() && std::ranges::any_of(groups_, [](const Stretch& group) {
             const std::optional<Statistics>& statistics = group.chunks.front().statistics;
             return statistics && statistics->null_count > 0;
           });
  }

  bool fits(const ir::Type& type) {
    const ir::Field field{"", type};
    const auto step = static_cast<std::int64_t>(rows_to_a_batch({field}));
    Misfits misfits;
    for (const Stretch& group : groups_) {
      if (all_fit(input_of(group), nodes_, field)) continue;
      const std::unique_ptr<FieldReader> reader = make_field_reader(input_of(group), nodes_, field);
      for (std::int64_t row = 0; row < group.group_rows; row += step) {
        source_.allowance.renew(file_bytes_);
        reader->read(std::min(step, group.group_rows - row), misfits);
        if (!misfits.empty()) return false;
      }
    }
    return true;
  }

  GroupInput input_of(const Stretch& group) { return {schema_, group, source_, nullptr}; }

  const Schema& schema_;
  std::array<std::size_t, 1> nodes_;
  const Node& node_;
  PageSource source_;
  std::uint64_t file_bytes_;
  std::vector<Stretch> groups_;
};

}  // namespace

std::optional<ir::Type> suitable_type(const StoredFile& file, const Footer& footer, std::size_t node) {
  return ColumnTrial(file, footer, node).best();
}

}  // namespace cleave::io::parquet
