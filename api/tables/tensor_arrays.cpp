#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <span>
#include <string_view>

#include "api/tables/own_arrays.hpp"
#include "runtime/io/formats/npy/npy.hpp"
#include "runtime/io/formats/parquet/bits.hpp"

namespace cleave::api {
namespace {

/// What NumPy's `dtype.str` says.
struct ElementType {
  char kind = 0;
  std::size_t bytes = 0;
  std::size_t swapped_bytes = 0;  ///< Of each word, if they are big-endian.
  std::string format{};           ///< Arrow's.
  std::int64_t factor = 1;        ///< From a unit of time to that of the format.
};

ElementType element_type(const std::string& column, std::string_view text) {
  static const std::map<std::string_view, const char*> plain{{"b1", "b"}, {"i1", "c"}, {"u1", "C"}, {"i2", "s"},
                                                             {"u2", "S"}, {"i4", "i"}, {"u4", "I"}, {"i8", "l"},
                                                             {"u8", "L"}, {"f2", "e"}, {"f4", "f"}, {"f8", "g"}};
  static const std::map<std::string_view, std::pair<char, std::int64_t>> units{
      {"[W]", {'s', 604800}}, {"[D]", {'s', 86400}}, {"[h]", {'s', 3600}}, {"[m]", {'s', 60}},
      {"[s]", {'s', 1}},      {"[ms]", {'m', 1}},    {"[us]", {'u', 1}},   {"[ns]", {'n', 1}}};
  ElementType type;
  if (text.size() >= 3 && std::string_view("<>|=").find(text[0]) != std::string_view::npos) {
    type.kind = text[1];
    std::uint32_t size = 0;
    const std::string_view rest(std::from_chars(text.data() + 2, text.data() + text.size(), size).ptr,
                                text.data() + text.size());
    type.bytes = size * std::size_t{type.kind == 'U' ? 4U : 1U};
    if (text[0] == '>' && type.kind != 'S') type.swapped_bytes = type.kind == 'U' ? 4 : size;
    if (const auto found = plain.find(text.substr(1)); found != plain.end()) type.format = found->second;
    if ((type.kind == 'U' || type.kind == 'S') && rest.empty()) type.format = "Z";
    if (const auto unit = units.find(rest);
        unit != units.end() && size == 8 && (type.kind == 'M' || type.kind == 'm')) {
      type.format =
          type.kind == 'M' ? fmt::format("ts{}:", unit->second.first) : fmt::format("tD{}", unit->second.first);
      type.factor = unit->second.second;
    }
  }
  if (!type.format.empty()) return type;
  throw BadCall(
      fmt::format("error: {} has the dtype `{}`, which Cleave does not read; cast it to another", column, text));
}

/// From the start of a row to each of its elements, in C's order.
std::vector<std::int64_t> element_offsets(const Tensor& tensor) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t dimension = 1; dimension < tensor.shape.size(); ++dimension) {
    std::vector<std::int64_t> inner;
    for (const std::int64_t outer : offsets) {
      for (std::int64_t at = 0; at < tensor.shape[dimension]; ++at)
        inner.push_back(outer + at * tensor.strides[dimension]);
    }
    offsets = std::move(inner);
  }
  return offsets;
}

struct Elements {
  const std::byte* start;
  columns::Owner owner;
};

/// These elements of every row, end to end and little-endian. They stay where they are if they lie so.
Elements gather_elements(const Tensor& tensor, const ElementType& type, std::span<const std::int64_t> offsets) {
  const auto width = static_cast<std::int64_t>(type.bytes);
  const auto* const data = static_cast<const std::byte*>(tensor.data);
  const std::size_t row_bytes = offsets.size() * type.bytes;
  const std::size_t bytes = tensor.shape[0] * row_bytes;
  if (bytes == 0) return {data, nullptr};
  const bool is_run =
      std::ranges::adjacent_find(offsets, [&](auto a, auto b) { return b - a != width; }) == offsets.end();
  if (is_run && type.swapped_bytes == 0 && std::cmp_equal(tensor.strides[0], row_bytes)) {
    return {data + offsets[0], tensor.owner};
  }
  const std::shared_ptr<std::byte> copy = columns::allocate(bytes);
  const auto copy_runs = [&](std::span<const std::int64_t> starts, auto size) {
    std::byte* to = copy.get();
    for (std::int64_t row = 0; row < tensor.shape[0]; ++row) {
      for (const std::int64_t offset : starts)
        std::memcpy(std::exchange(to, to + size), data + row * tensor.strides[0] + offset, size);
    }
  };
  if (is_run && row_bytes != 8) {
    copy_runs(offsets.first(1), row_bytes);
  } else {
    type.bytes == 8 ? copy_runs(offsets, std::integral_constant<std::size_t, 8>()) : copy_runs(offsets, type.bytes);
  }
  for (std::size_t at = 0; type.swapped_bytes != 0 && at < bytes; at += type.swapped_bytes) {
    std::reverse(copy.get() + at, copy.get() + at + type.swapped_bytes);
  }
  return {copy.get(), copy};
}

/// What is no code point becomes bytes that are no UTF-8.
void append_code_point(std::string& text, std::uint32_t point) {
  const int tails = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(tails == 0 ? point : point > 0x10ffff ? 0xff : 0xff80U >> tails | point >> (6 * tails));
  for (int tail = tails - 1; tail >= 0; --tail) text += static_cast<char>(0x80 | (point >> (6 * tail) & 0x3f));
}

/// NumPy pads them with zeros.
void add_padded_texts(TypedArray& leaf, const ElementType& type, const std::byte* cells) {
  std::vector<std::uint64_t> offsets{0};
  std::string letters;
  for (std::int64_t index = 0; index < leaf.array.length; ++index, cells += type.bytes) {
    if (type.kind == 'S') letters.append(reinterpret_cast<const char*>(cells), type.bytes);
    for (std::size_t at = 0; type.kind == 'U' && at < type.bytes; at += 4) {
      append_code_point(letters, io::parquet::load<std::uint32_t>(cells + at));
    }
    while (letters.size() > offsets.back() && letters.back() == '\0') letters.pop_back();
    offsets.push_back(letters.size());
  }
  leaf.keep(std::move(offsets));
  leaf.keep(std::move(letters));
}

TypedArray leaf_of(const ElementType& type, const Elements& elements, std::int64_t count) {
  TypedArray leaf{io::arrow::Type::of(type.format), {.length = count}};
  const auto time_at = [&](std::int64_t index) { return io::parquet::load<std::int64_t>(elements.start + index * 8); };
  if (type.kind == 'M' || type.kind == 'm') {
    leaf.array.null_count = -1;
    leaf.keep_bits([&](std::int64_t index) { return time_at(index) != INT64_MIN; });
  } else {
    leaf.array.buffers.push_back(nullptr);
  }
  if (type.kind == 'b') {
    leaf.keep_bits([&](std::int64_t index) { return elements.start[index] != std::byte{}; });
  } else if (type.format == "Z") {
    add_padded_texts(leaf, type, elements.start);
  } else if (type.factor != 1) {
    // So many seconds fit no field either.
    std::vector<std::int64_t> seconds(count);
    for (std::int64_t index = 0; index < count; ++index) {
      seconds[index] = std::clamp(time_at(index), INT64_MIN / type.factor, INT64_MAX / type.factor) * type.factor;
    }
    leaf.keep(std::move(seconds));
  } else {
    leaf.array.buffers.push_back(elements.start);
    leaf.array.owner = columns::join_owners({leaf.array.owner, elements.owner});
  }
  return leaf;
}

/// With these elements of each row, in lists of this shape.
TypedArray shaped(const Tensor& tensor, const ElementType& type, std::span<const std::int64_t> offsets,
                  std::span<const std::int64_t> shape) {
  std::vector<std::int64_t> counts{tensor.shape[0]};
  for (const std::int64_t extent : shape) counts.push_back(counts.back() * extent);
  TypedArray built = leaf_of(type, gather_elements(tensor, type, offsets), counts.back());
  for (std::size_t dimension = shape.size(); dimension-- > 0;) {
    built = {io::arrow::Type::of(fmt::format("+w:{}", shape[dimension]), {std::move(built.type)}),
             {.length = counts[dimension], .buffers = {nullptr}, .children = {std::move(built.array)}}};
  }
  return built;
}

}  // namespace

Tensor checked_tensor(const std::string& column, Tensor tensor) {
  const auto refusal = [&](std::string_view cause) { return BadCall(fmt::format("error: {} {}", column, cause)); };
  if (tensor.shape.empty()) throw refusal("has no dimension to count its rows; give it one");
  auto bytes = static_cast<std::int64_t>(element_type(column, tensor.type).bytes);
  std::vector<std::int64_t> strides(tensor.shape.size());
  for (std::size_t dimension = strides.size(); dimension-- > 0;) {
    const std::int64_t extent = tensor.shape[dimension];
    strides[dimension] = bytes;
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) throw refusal("has an impossible shape");
  }
  if (tensor.strides.empty()) tensor.strides = strides;
  if (tensor.strides.size() != strides.size()) throw refusal("needs a stride for each dimension, or none");
  if (tensor.data == nullptr && bytes != 0) throw refusal("has no data");
  return tensor;
}

TypedArray array_of(const std::string& column, const Tensor& given) {
  const std::string named = "column `" + column + "`";
  const Tensor tensor = checked_tensor(named, given);
  return shaped(tensor, element_type(named, tensor.type), element_offsets(tensor), std::span(tensor.shape).subspan(1));
}

std::vector<io::arrow::Column> columns_for(const std::string& input, const Tensor& tensor,
                                           const std::vector<ir::Field>& fields) {
  const std::vector<std::int64_t> offsets = element_offsets(tensor);
  const std::vector<std::int64_t> row_shape(tensor.shape.begin() + 1, tensor.shape.end());
  const bool is_reshaped = fields.size() == 1 && row_shape.size() > 1 && row_shape != fields[0].type.shape;
  if (io::elements_in_row(fields) != offsets.size() || is_reshaped) {
    std::vector<std::string> declared(fields.size());
    std::ranges::transform(fields, declared.begin(),
                           [](const ir::Field& it) { return it.name + ": " + to_string(it.type); });
    throw BadRow(
        fmt::format("{}: error: an array of shape ({}) does not have rows of `{}`; its first dimension counts the rows",
                    input, fmt::join(tensor.shape, ", "), fmt::join(declared, ", ")));
  }
  const ElementType type = element_type(input, tensor.type);
  std::vector<io::arrow::Column> columns;
  std::span rest(offsets);
  for (const ir::Field& field : fields) {
    const std::size_t taken = field.type.elements();
    columns.push_back(as_column(field.name, shaped(tensor, type, rest.first(taken), field.type.shape)));
    rest = rest.subspan(taken);
  }
  return columns;
}

}  // namespace cleave::api
