#include "runtime/io/formats/parquet/sample.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/matching.hpp"
#include "runtime/io/formats/parquet/splitting.hpp"
#include "runtime/io/formats/parquet/statistics.hpp"
#include "runtime/io/sampling.hpp"

namespace cleave::io::parquet {
namespace {

/// A chunk may be one page, which is unpacked whole. So a larger one is not sampled, and one above `cheap_chunk_bytes`
/// not for what the footer can tell.
constexpr std::int64_t dearest_chunk_bytes = std::int64_t{3} << 19;
constexpr std::int64_t cheap_chunk_bytes = std::int64_t{64} << 10;
/// The statistics of so many row groups are looked at, the first and the last among them.
constexpr std::size_t summarised_groups = 16;

std::optional<double> bound_as_number(const std::optional<ir::Condition::Value>& bound) {
  if (!bound || std::holds_alternative<std::string>(*bound)) return {};
  const auto* const integer = std::get_if<std::int64_t>(&*bound);
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(*bound);
}

class FooterSample final : public ir::InputSample {
 public:
  FooterSample(const SourceRequest& request, const std::string& path, OpenFile file, std::size_t rows)
      : fields_(request.fields),
        file_(std::move(file)),
        footer_(read_footer(*file_.stored, file_.plain_bytes)),
        held_(request.address, request.fields, path, true),
        wanted_rows_(rows) {
    match_fields(footer_.schema, request.address, held_, layout_);
    source_.file = file_.stored.get();
    for (const RowGroup& group : footer_.metadata.row_groups) {
      rows_ += static_cast<double>(group.num_rows);
      if (group.num_rows > 0) groups_.push_back(&group);
    }
  }

  std::optional<double> rows() override { return rows_; }

  ir::FieldSummary summary(std::size_t field) override try {
    const Node* const leaf = leaf_of(field);
    if (leaf == nullptr) return {};
    const ir::Type& type = fields_[field].type;
    const Stretch sampled = stretch_of(sampled_group(), *leaf);
    const std::int64_t bytes = sampled.chunks[0].total_uncompressed_size;
    if (type.scalar == ir::Scalar::Str) {
      return {.text_bytes = static_cast<double>(bytes) / static_cast<double>(sampled.group_rows)};
    }
    ir::FieldSummary summary{span_of(*leaf, type)};
    if (!summary.span || !is_integer(type.scalar) || bytes <= cheap_chunk_bytes) return summary;
    // Integers are taken to fill their span if it has one for each row, or far fewer.
    const double integers = summary.span->greatest - summary.span->least + 1;
    if (integers == rows_ || integers <= rows_ / 2) summary.distinct = integers;
    return summary;
  } catch (const Unreadable&) {
    return {};
  }

  const std::vector<ir::Constant>& values(std::size_t field) override {
    const auto [found, is_new] = values_.try_emplace(field);
    if (is_new) found->second = read(field);
    return found->second;
  }

 private:
  /// Null unless the file has rows, and the field is a scalar that one of its columns holds.
  [[nodiscard]] const Node* leaf_of(std::size_t field) const {
    const auto held = std::ranges::find(held_.list(), fields_[field].name, &ir::Field::name);
    if (groups_.empty() || held == held_.list().end() || held->type.is_array()) return nullptr;
    const auto nodes = layout_.nodes_of(held - held_.list().begin());
    const Node* const node = nodes.size() == 1 ? &footer_.schema.nodes[nodes[0]] : nullptr;
    return node != nullptr && node->is_flat() ? node : nullptr;
  }

  /// The last is often the smallest, and so the cheapest.
  [[nodiscard]] const RowGroup& sampled_group() const {
    return std::cmp_less(groups_.back()->num_rows, wanted_rows_) ? *groups_.front() : *groups_.back();
  }

  [[nodiscard]] Stretch stretch_of(const RowGroup& group, const Node& leaf) const {
    return whole_group(footer_, group, 0, {static_cast<std::int32_t>(leaf.first_leaf)});
  }

  std::optional<ir::ValueSpan> span_of(const Node& leaf, const ir::Type& type) {
    std::optional<ir::ValueSpan> span;
    const std::size_t count = std::min(groups_.size(), summarised_groups);
    for (std::size_t at = 0; at < count; ++at) {
      const Stretch stretch = stretch_of(*groups_[at == 0 ? 0 : at * (groups_.size() - 1) / (count - 1)], leaf);
      const ValueRange range = range_of({footer_.schema, stretch, source_, nullptr}, leaf, type);
      if (!range.may_have_values) continue;
      const std::optional<double> least = bound_as_number(range.least);
      const std::optional<double> greatest = bound_as_number(range.greatest);
      if (!least || !greatest) return {};
      const ir::ValueSpan before = span.value_or(ir::ValueSpan{*least, *greatest});
      span = {std::min(before.least, *least), std::max(before.greatest, *greatest)};
    }
    return span;
  }

  std::vector<ir::Constant> read(std::size_t field) try {
    const Node* const leaf = leaf_of(field);
    if (leaf == nullptr) return {};
    const Stretch stretch = stretch_of(sampled_group(), *leaf);
    if (stretch.chunks[0].total_uncompressed_size > dearest_chunk_bytes) return {};
    source_.allowance.renew(stretch.chunks[0].total_compressed_size);
    const auto node = static_cast<std::size_t>(leaf - footer_.schema.nodes.data());
    const auto reader = make_field_reader({footer_.schema, stretch, source_, nullptr}, {&node, 1}, fields_[field]);
    const std::size_t rows = std::min<std::uint64_t>(wanted_rows_, stretch.group_rows);
    Misfits misfits;
    std::vector<ir::Constant> values;
    append_constants(reader->read(rows, misfits), rows, values);
    return values;
  } catch (const Unreadable&) {
    return {};
  } catch (const RunError&) {
    return {};
  }

  std::vector<ir::Field> fields_;
  OpenFile file_;
  Footer footer_;
  FileFields held_;
  FileLayout layout_;
  PageSource source_;
  std::size_t wanted_rows_;
  double rows_ = 0;
  std::vector<const RowGroup*> groups_;  ///< Those that have rows.
  std::map<std::size_t, std::vector<ir::Constant>> values_;
};

}  // namespace

std::unique_ptr<ir::InputSample> sample_footer(const SourceRequest& request, const std::string& path, OpenFile file,
                                               std::size_t rows) try {
  return std::make_unique<FooterSample>(request, path, std::move(file), rows);
} catch (const Unreadable&) {
  return nullptr;
}

}  // namespace cleave::io::parquet
