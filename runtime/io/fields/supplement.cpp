#include "runtime/io/fields/supplement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/empty_batch.hpp"
#include "runtime/io/filters/value_range.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {
namespace {

constexpr std::string_view supplement_tag = "supplement";

/// A Supplement as a part of a Layout.
struct StoredSupplement : TextLayout {
  std::vector<std::size_t> fields{};
  std::vector<Origin> origins{};
  std::vector<std::size_t> sizes{};
  std::string texts{};  ///< One after the other.

  static void tags(auto visit) {
    TextLayout::tags(visit);
    visit("fields", &StoredSupplement::fields);
    visit("origins", &StoredSupplement::origins);
    visit("sizes", &StoredSupplement::sizes);
    visit("texts", &StoredSupplement::texts);
  }
};

/// A column of one row, or else why the value does not fit its field.
struct FieldCell {
  std::optional<columns::Column> cell{};
  std::string fault{};
};

FieldCell read_field_value(const TextLayout& spelling, const ir::Field& field, const FieldValue& value) {
  const auto owner = std::make_shared<const std::string>(value.text);
  const std::string_view text = *owner;
  columns::Column cell = make_empty_batch({field}, 1, owner).columns.front();
  const auto fault = [&](std::string_view cause) {
    const std::string_view origin = value.origin == Origin::Path ? "the file's path" : "a folder's name";
    return FieldCell{.fault = fmt::format("in {}, {}", origin, cause)};
  };
  if (value.origin == Origin::Absent || value.origin == Origin::NullFolder) {
    if (!field.type.optional) return fault(bad_value(spelling, field, ""));
    set_null(cell, 0);
  } else if (!is_utf8(text)) {
    return fault(fmt::format("field `{}`: {} is not UTF-8; rename it", field.name, columns::describe_text(text)));
  } else if (field.type.scalar == ir::Scalar::Str && (text.empty() || value.origin == Origin::Path)) {
    // Null has a name of its own here.
    cell.as<columns::Text>()[0] = columns::Text(text);
  } else if (!read_cell(spelling, text, cell, 0)) {
    return fault(bad_value(spelling, field, text));
  }
  return {std::move(cell)};
}

std::int64_t value_by(const Arrival& arrival, Origin origin) {
  return origin == Origin::Sender ? static_cast<std::int64_t>(arrival.sender) : arrival.time.value_or(0);
}

}  // namespace

void Supplement::put_into(Layout& layout) const {
  if (values.empty()) return;
  StoredSupplement stored{spelling};
  for (const FieldValue& value : values) {
    stored.fields.push_back(value.field);
    stored.origins.push_back(value.origin);
    stored.sizes.push_back(value.text.size());
    stored.texts += value.text;
  }
  layout.tags[std::string(supplement_tag)] = encode(Layout::of("", stored));
}

Supplement Supplement::take_from(Layout& layout) {
  const auto tag = layout.tags.find(supplement_tag);
  if (tag == layout.tags.end()) return {};
  const auto stored = decode_layout(layout.tags.extract(tag).mapped()).as<StoredSupplement>();
  Supplement supplement{static_cast<const TextLayout&>(stored)};
  for (std::size_t index = 0, at = 0; index < stored.fields.size(); at += stored.sizes[index++]) {
    supplement.values.push_back(
        {stored.fields[index], stored.origins.at(index), stored.texts.substr(at, stored.sizes.at(index))});
  }
  return supplement;
}

Supplier::Supplier(const Projection& input, const Supplement& supplement) : cells_(input.fields.size()) {
  auto value = supplement.values.begin();
  for (std::size_t place = 0; place < input.fields.size(); ++place) {
    if (value == supplement.values.end() || value->field != place) {
      places_.push_back(place);
      stored_.fields.push_back(input.fields[place]);
      stored_.needed.push_back(input.needed[place]);
      continue;
    }
    if (value->origin == Origin::Sender || value->origin == Origin::Stamp) {
      by_arrival_.emplace_back(input.fields[place], *value++);
      continue;
    }
    FieldCell read = read_field_value(supplement.spelling, input.fields[place], *value);
    cells_[place] = std::move(read.cell);
    if (fault_.empty()) fault_ = std::move(read.fault);
    if (value->origin == Origin::Absent) absent_.push_back(place);
    ++value;
  }
  ensure(value == supplement.values.end(), "a supplement is of the input's fields");
  // A row's stamp counts the good rows before it, so none may be left out.
  if (!fault_.empty() || std::ranges::count(supplement.values, Origin::Stamp, &FieldValue::origin) != 0) return;
  stored_.wanted = for_stored(input.wanted);
  for (const KeyFilter& filter : input.key_filters) {
    const auto place = std::ranges::find(places_, filter.field);
    if (place != places_.end())
      stored_.key_filters.push_back({static_cast<std::size_t>(place - places_.begin()), filter.test});
  }
}

ir::Condition Supplier::for_stored(const ir::Condition& condition) const {
  using Test = ir::Condition::Test;
  if (condition.test == Test::All || condition.test == Test::Any) {
    std::vector<ir::Condition> parts;
    parts.reserve(condition.parts.size());
    for (const ir::Condition& part : condition.parts) parts.push_back(for_stored(part));
    return condition.test == Test::All ? ir::all_of(std::move(parts)) : ir::any_of(std::move(parts));
  }
  if (const std::optional<columns::Column>& cell = cells_[condition.field]) {
    return {may_hold(condition, [&](std::size_t /*field*/) { return range_of(*cell, 0); }) ? Test::All : Test::Any};
  }
  if (!std::ranges::binary_search(places_, condition.field)) return {Test::All};
  ir::Condition moved = condition;
  moved.field = std::ranges::lower_bound(places_, condition.field) - places_.begin();
  return moved;
}

void Supplier::complete(ParsedSplit& parsed, const Arrival& arrival, std::int64_t base, bool skips_bad_rows) const {
  std::vector<std::size_t>& absent = parsed.remarks.absent_fields;
  for (std::size_t& field : absent) field = places_[field];
  absent.insert(absent.end(), absent_.begin(), absent_.end());
  std::ranges::sort(absent);
  if (!fault_.empty()) return reject_rows(parsed, base, skips_bad_rows);
  if (parsed.batches.empty()) return;
  // Columns never change, so the batches share one for each value.
  const std::vector<std::uint32_t> firsts(std::ranges::max_element(parsed.batches, {}, &columns::Batch::rows)->rows, 0);
  std::vector<columns::Column> whole(cells_.size());
  for (std::size_t place = 0; place < cells_.size(); ++place) {
    if (cells_[place]) whole[place] = columns::gather(*cells_[place], firsts);
  }
  for (const auto& [field, value] : by_arrival_) {
    columns::Column column = make_empty_column(field.type, firsts.size(), nullptr);
    std::fill_n(column.as<std::int64_t>(), firsts.size(), value_by(arrival, value.origin));
    whole[value.field] = std::move(column);
  }
  for (columns::Batch& batch : parsed.batches) {
    std::vector<columns::Column> stored = std::exchange(batch.columns, whole);
    for (std::size_t field = 0; field < places_.size(); ++field)
      batch.columns[places_[field]] = std::move(stored[field]);
  }
}

void Supplier::tell_apart(ParsedSplit& parsed, std::int64_t base, std::span<const Split> splits,
                          std::span<const std::int64_t> lines) const {
  for (const auto& [field, value] : by_arrival_) {
    std::size_t split = 0;
    std::int64_t end = base + lines.front();
    for (columns::Batch& batch : parsed.batches) {
      columns::Column column = make_empty_column(field.type, batch.rows, nullptr);
      const auto* const positions = batch.position->as<std::int64_t>();
      auto* const cells = column.as<std::int64_t>();
      for (std::size_t row = 0; row < batch.rows; ++row) {
        while (positions[row] >= end) end += lines[++split];
        cells[row] = value_by(splits[split].arrival, value.origin);
      }
      batch.columns[value.field] = std::move(column);
    }
  }
}

void Supplier::reject_rows(ParsedSplit& parsed, std::int64_t base, bool skips_bad_rows) const {
  for (const columns::Batch& batch : std::exchange(parsed.batches, {})) {
    for (const std::int64_t position : std::span(batch.position->as<std::int64_t>(), batch.rows)) {
      parsed.bad_rows.push_back({position, position - base, fault_});
    }
  }
  std::ranges::sort(parsed.bad_rows, {}, &BadRow::position);
  if (skips_bad_rows || parsed.bad_rows.empty()) return;
  parsed.bad_rows.resize(1);
  parsed.stopped = true;
}

}  // namespace cleave::io
