#include "runtime/io/formats/arrow/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/empty_batch.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"
#include "runtime/io/formats/parquet/nested/readers.hpp"

namespace cleave::io::arrow {
namespace {

using parquet::Misfits;

bool may_be_null(const Type& type, const Slice& slice) {
  if (slice.validity || type.form == Form::Null) return true;
  return &type.meant() != &type && may_be_null(type.children[0], slice.children.at(0));
}

columns::Column scalars_of(Values values, const ir::Type& field, Misfits& misfits) {
  if (!values.nulls) {
    misfits = std::move(values.misfits);
    return columns::widen(std::move(values.cells), field, values.count);
  }
  const std::uint8_t* const nulls = values.null_flags();
  columns::with_cell_width(field, [cells = values.cells.cells.get(), nulls, count = values.count](auto width) {
    for (std::size_t row = 0; row < count; ++row) {
      if (nulls[row] != 0) std::memset(cells + row * width, 0, width);
    }
  });
  for (std::size_t row = 0; (!field.optional || !values.misfits.empty()) && row < values.count; ++row) {
    if (nulls[row] == 0) {
      if (const parquet::Misfit* const misfit = values.find_misfit(row, row + 1)) misfits.push_back(*misfit);
    } else if (!field.optional) {
      misfits.push_back({row, parquet::null_reason(field)});
    }
  }
  return {field, values.cells.cells, field.optional ? values.nulls : nullptr, values.cells.payload};
}

/// Where the elements of a list start among its leaf's values, or else why it is no array of the field's shape.
std::pair<std::size_t, std::string> find_elements(const Values& lists, std::size_t row, const ir::Type& field) {
  const Values* level = &lists;
  std::size_t begin = row;
  std::size_t end = row + 1;
  for (const std::int64_t extent : field.shape) {
    for (std::size_t list = begin; list < end; ++list) {
      const std::size_t length = level->offsets[list + 1] - level->offsets[list];
      if (std::cmp_equal(length, extent)) continue;
      return {0, parquet::list_reason(
                     level == &lists ? fmt::format("a list of length {}", length) : "a list of lists of other lengths",
                     field)};
    }
    begin = level->offsets[begin];
    end = level->offsets[end];
    level = &level->children[0];
    if (level->nulls && std::memchr(level->null_flags() + begin, 1, end - begin) != nullptr) {
      return {0, parquet::list_reason("a list with a null in it", field)};
    }
  }
  const parquet::Misfit* const misfit = level->find_misfit(begin, end);
  return {begin, misfit != nullptr ? misfit->reason : ""};
}

/// The arrays are the leaf's values where they lie.
columns::Column arrays_of(const Values& lists, const ir::Type& field, Misfits& misfits) {
  const Values* leaf = &lists;
  while (!leaf->children.empty()) leaf = &leaf->children[0];
  columns::Column column = columns::Column::make(field, lists.count);
  if (field.optional) std::fill_n(column.nulls(), lists.count, 0);
  std::shared_ptr<std::byte> zeros;
  for (std::size_t row = 0; row < lists.count; ++row) {
    if (lists.is_null(row) && field.optional) {
      set_null(column, row);
      continue;
    }
    auto [first, reason] =
        lists.is_null(row) ? std::pair(std::size_t{0}, parquet::null_reason(field)) : find_elements(lists, row, field);
    column.as<std::byte*>()[row] = leaf->cells.cells.get() + first * byte_width(field.scalar);
    if (reason.empty()) continue;
    misfits.push_back({row, std::move(reason)});
    if (!zeros) std::memset((zeros = columns::allocate(field.bytes())).get(), 0, field.bytes());
    column.as<std::byte*>()[row] = zeros.get();
  }
  column.payload = columns::join_owners({leaf->cells.cells, zeros});
  return column;
}

/// Spells a value of any type as JSON.
struct JsonWriter {
  std::string text;
  std::string reason;  ///< Of the first leaf that does not fit.

  void write(const Type& given, const Values& values, std::size_t index) {
    const Type& type = given.meant();
    if (values.is_null(index)) {
      text += "null";
    } else if (type.is_leaf()) {
      if (const auto* const misfit = values.find_misfit(index, index + 1); misfit != nullptr && reason.empty()) {
        reason = misfit->reason;
      }
      columns::format_json(text, values.cells, index);
    } else if (type.form == Form::Struct) {
      write_each("{}", 0, type.children.size(), [&](std::size_t member) {
        columns::format_quoted(text, type.children[member].name);
        text += ':';
        write(type.children[member], values.children[member], index);
      });
    } else {
      write_each(type.is_list() ? "[]" : "{}", values.offsets[index], values.offsets[index + 1], [&](std::size_t at) {
        type.is_list() ? write(type.children[0], values.children[0], at)
                       : write_entry(type.children[0], values.children[0], at);
      });
    }
  }

  void write_each(const char* brackets, std::size_t begin, std::size_t end, auto write_one) {
    text += brackets[0];
    for (std::size_t at = begin; at < end; ++at) {
      if (at != begin) text += ',';
      write_one(at);
    }
    text += brackets[1];
  }

  void write_entry(const Type& type, const Values& entries, std::size_t index) {
    const std::size_t start = text.size();
    write(type.children[0], entries.children[0], index);
    parquet::end_json_key(text, start);
    write(type.children[1], entries.children[1], index);
  }
};

Values as_json(const Type& type, const Values& nested) {
  Values values{nested.count, nested.nulls, columns::Column::make({ir::Scalar::Str}, nested.count)};
  const auto texts = std::make_shared<columns::Arena>();
  values.cells.payload = texts;
  JsonWriter writer;
  for (std::size_t row = 0; row < nested.count; ++row) {
    writer.text.clear();
    writer.write(type, nested, row);
    values.cells.as<columns::Text>()[row] = texts->copy(writer.text);
    if (!writer.reason.empty()) values.misfits.push_back({row, std::exchange(writer.reason, {})});
  }
  return values;
}

bool is_wide(std::span<const Type> types, const ir::Type& field) {
  return field.is_array() && !types[0].meant().is_list() && types.size() == field.elements();
}

}  // namespace

bool all_fit(std::span<const Type> types, std::span<const Slice> slices, const ir::Type& field) {
  const Type& held = types[0].meant();
  if (field.is_array() || !held.is_leaf()) return false;
  return (field.optional || !may_be_null(types[0], slices[0])) &&
         parquet::Conversion(held.leaf(), field.scalar).is_total();
}

columns::Column read_field(ValueReader& reader, std::span<const Type> types, std::span<const Slice> slices,
                           const ir::Type& field, Misfits& misfits) {
  if (is_wide(types, field)) {
    const auto read_element = [&](std::size_t element, Misfits& own) {
      const ir::Type scalar{field.scalar, {}, field.optional};
      return scalars_of(reader.read(types[element], slices[element], field.scalar), scalar, own);
    };
    const auto name_of = [&](std::size_t element) { return types[element].name; };
    return parquet::join_elements(field, slices[0].count, types.size(), read_element, name_of, misfits);
  }
  if (field.is_array()) return arrays_of(reader.read(types[0], slices[0], field.scalar), field, misfits);
  if (types[0].meant().is_leaf()) return scalars_of(reader.read(types[0], slices[0], field.scalar), field, misfits);
  return scalars_of(as_json(types[0], reader.read(types[0], slices[0], std::nullopt)), field, misfits);
}

}  // namespace cleave::io::arrow
