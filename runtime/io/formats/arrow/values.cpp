#include "runtime/io/formats/arrow/values.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/own_scalar.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io::arrow {
namespace {

using columns::Text;
using parquet::load;

/// A short text is loaded as a whole view, so that much may follow the last.
constexpr std::size_t fetch_padding = sizeof(Text);

using View [[gnu::vector_size(sizeof(Text))]] = std::uint32_t;

/// For each size of a short text, the bytes of its view that are no padding.
constexpr auto view_masks = [] {
  std::array<std::array<std::uint8_t, sizeof(Text)>, Text::inline_limit + 1> masks{};
  for (std::size_t size = 0; size < masks.size(); ++size)
    std::fill_n(masks[size].begin(), sizeof(Text::size) + size, 0xff);
  return masks;
}();

View view_mask(std::size_t size) { return load<View>(view_masks[size].data()); }

bool is_all_ascii(const std::byte* bytes, std::size_t size) {
  std::byte seen{};
  for (const std::byte byte : std::span(bytes, size)) seen |= byte;
  return seen < std::byte{0x80};
}

std::shared_ptr<std::byte> filled_bytes(std::size_t size, int byte) {
  std::shared_ptr<std::byte> bytes = columns::allocate(size);
  std::memset(bytes.get(), byte, size);
  return bytes;
}

/// Calls `use` with a zero of the C++ type of these integers.
void with_integer(const Type& type, auto use) {
  switch (type.format.front()) {
    case 'c': return use(std::int8_t{});
    case 'C': return use(std::uint8_t{});
    case 's': return use(std::int16_t{});
    case 'S': return use(std::uint16_t{});
    case 'i': return use(std::int32_t{});
    case 'I': return use(std::uint32_t{});
    case 'l': return use(std::int64_t{});
    default: return use(std::uint64_t{});
  }
}

/// Arrow leaves open what a null's place holds. That becomes the first value that is no null, so that it fits if that
/// does. False if there is none.
bool cover_nulls(std::byte* raw, std::size_t width, const Values& values) {
  const std::uint8_t* const nulls = values.null_flags();
  const std::size_t first = std::find(nulls, nulls + values.count, 0) - nulls;
  if (first == values.count) return false;
  for (std::size_t index = 0; index < values.count; ++index) {
    if (nulls[index] != 0) std::memcpy(raw + index * width, raw + first * width, width);
  }
  return true;
}

void add_nulls(Values& values, const std::shared_ptr<std::byte>& more) {
  if (!more) return;
  if (!values.nulls) values.nulls = more;
  std::transform(more.get(), more.get() + values.count, values.nulls.get(), values.nulls.get(), std::bit_or());
}

}  // namespace

const parquet::Misfit* Values::find_misfit(std::size_t begin, std::size_t end) const {
  const auto found = std::ranges::lower_bound(misfits, begin, {}, &parquet::Misfit::index);
  return found != misfits.end() && found->index < end ? &*found : nullptr;
}

Values ValueReader::read(const Type& type, const Slice& slice, std::optional<ir::Scalar> to) {
  Values values{slice.count};
  if (slice.validity) {
    values.nulls = fetch_bits(*slice.validity, slice, false);
    if (std::memchr(values.nulls.get(), 1, slice.count) == nullptr) values.nulls.reset();
  }
  if (type.form == Form::Dictionary) {
    look_up(type, slice, to, values);
  } else if (type.is_leaf()) {
    read_leaf(type, slice, to ? *to : parquet::own_scalar(type.leaf()).value(), values);
  } else {
    for (std::size_t child = 0; child < type.children.size(); ++child) {
      values.children.push_back(read(type.children[child], slice.children.at(child), to));
    }
  }
  if (type.form == Form::Member) {
    add_nulls(values.children[0], values.nulls);
    return std::move(values.children[0]);
  }
  if (type.form == Form::List || type.form == Form::Map) {
    values.offsets = fetch_offsets(type, slice, values.children[0].count);
  } else if (type.form == Form::FixedList) {
    values.offsets.resize(slice.count + 1);
    for (std::size_t index = 0; index <= slice.count; ++index) values.offsets[index] = index * type.width;
  }
  return values;
}

std::shared_ptr<std::byte> ValueReader::fetch(std::uint64_t offset, std::size_t size) const {
  std::shared_ptr<std::byte> bytes = columns::allocate(size + fetch_padding);
  if (size != 0 && file_.read(reinterpret_cast<char*>(bytes.get()), size, offset) != size) {
    fail_invalid(name_, "a buffer is cut short");
  }
  std::memset(bytes.get() + size, 0, fetch_padding);
  return bytes;
}

std::shared_ptr<std::byte> ValueReader::fetch_bits(std::uint64_t offset, const Slice& slice, bool one) const {
  const std::size_t size = slice.count == 0 ? 0 : (slice.first_bit + slice.count + 7) / 8;
  const std::shared_ptr<std::byte> bits = fetch(offset, size);
  std::shared_ptr<std::byte> bytes = columns::allocate(size * 8);
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (std::size_t at = 0; at < size; ++at) {
    const std::uint64_t eight = ((load<std::uint16_t>(bits.get() + at) >> slice.first_bit) ^ (one ? 0 : 0xff)) & 0xff;
    // Each byte gets a copy, keeps its own bit, and carries that up to its highest.
    const std::uint64_t spread = (((eight * ones) & 0x8040201008040201) + 0x7f * ones) >> 7 & ones;
    std::memcpy(bytes.get() + at * 8, &spread, sizeof spread);
  }
  return bytes;
}

std::shared_ptr<std::byte> ValueReader::fetch_fixed(const Type& type, const Slice& slice) const {
  std::shared_ptr<std::byte> raw = fetch(slice.values, slice.count * type.width);
  const parquet::LeafType leaf = type.leaf();
  if (leaf.kind == parquet::Kind::Decimal && type.width > 8) {
    for (std::byte* at = raw.get(); at != raw.get() + slice.count * type.width; at += type.width) {
      std::reverse(at, at + type.width);
    }
  }
  if (leaf.width == type.width) return raw;
  std::shared_ptr<std::byte> wide = columns::allocate(slice.count * sizeof(std::int32_t));
  with_integer(type, [&]<class Narrow>(Narrow) {
    std::copy_n(reinterpret_cast<const Narrow*>(raw.get()), slice.count, reinterpret_cast<std::int32_t*>(wide.get()));
  });
  return wide;
}

std::vector<std::size_t> ValueReader::fetch_offsets(const Type& type, const Slice& slice, std::size_t total) const {
  std::vector<std::size_t> offsets(slice.count + 1);
  if (slice.count == 0) return offsets;
  const std::shared_ptr<std::byte> raw = fetch(slice.values, offsets.size() * type.width);
  const auto rebase = [&](const auto* given) {
    const auto first = static_cast<std::size_t>(given[0]);
    for (std::size_t index = 0; index < offsets.size(); ++index) offsets[index] = given[index] - first;
  };
  type.width == 4 ? rebase(reinterpret_cast<const std::int32_t*>(raw.get()))
                  : rebase(reinterpret_cast<const std::int64_t*>(raw.get()));
  if (offsets.back() != total || !std::ranges::is_sorted(offsets)) fail_invalid(name_, "its offsets go backwards");
  return offsets;
}

ValueReader::Texts ValueReader::fetch_texts(const Type& type, const Slice& slice) const {
  const std::vector<std::size_t> offsets = fetch_offsets(type, slice, slice.data_size);
  const std::shared_ptr<std::byte> data = fetch(slice.data, slice.data_size);
  Texts texts{columns::allocate(slice.count * sizeof(Text)), nullptr, is_all_ascii(data.get(), slice.data_size)};
  auto* const cells = reinterpret_cast<Text*>(texts.cells.get());
  const auto* const letters = reinterpret_cast<const char*>(data.get());
  std::size_t longest = 0;
  for (std::size_t index = 0; index < slice.count; ++index) {
    const char* const start = letters + offsets[index];
    const std::size_t size = offsets[index + 1] - offsets[index];
    if (size > Text::inline_limit) {
      longest = std::max(longest, size);
      std::construct_at(cells + index, std::string_view(start, size));
    } else {
      const auto first = load<View>(start);
      const View view = View{static_cast<std::uint32_t>(size), first[0], first[1], first[2]} & view_mask(size);
      std::memcpy(static_cast<void*>(cells + index), &view, sizeof view);
    }
  }
  if (longest > longest_record) fail_invalid(name_, "a text is longer than 256 MiB, the most that Cleave takes");
  if (longest != 0) texts.data = data;
  return texts;
}

/// Arrow's view of a short text is a Text already.
ValueReader::Texts ValueReader::fetch_views(const Slice& slice, const Values& values) const {
  const std::shared_ptr<std::byte> data = fetch(slice.data, slice.data_size);
  Texts texts{fetch(slice.values, slice.count * sizeof(Text)), slice.data_size != 0 ? data : nullptr};
  auto* const cells = reinterpret_cast<Text*>(texts.cells.get());
  for (std::size_t index = 0; values.nulls && index < slice.count; ++index) {
    if (values.null_flags()[index] != 0) cells[index] = {};
  }
  View seen{};
  std::size_t used = 0;
  for (Text& cell : std::span(cells, slice.count)) {
    const std::size_t size = cell.size;
    if (size > Text::inline_limit) {
      if (size > slice.data_size - used) fail_invalid(name_, "the view of a text is out of range");
      if (size > longest_record) fail_invalid(name_, "a text is longer than 256 MiB, the most that Cleave takes");
      std::construct_at(&cell, std::string_view(reinterpret_cast<const char*>(data.get()) + used, size));
      used += size;
    } else {
      const View view = load<View>(&cell) & view_mask(size);
      seen |= view;
      std::memcpy(static_cast<void*>(&cell), &view, sizeof view);
    }
  }
  texts.is_ascii = ((seen[1] | seen[2] | seen[3]) & 0x80808080) == 0 && is_all_ascii(data.get(), slice.data_size);
  return texts;
}

void ValueReader::read_leaf(const Type& type, const Slice& slice, ir::Scalar to, Values& values) const {
  const parquet::Conversion conversion(type.leaf(), to);
  Texts raw;
  if (type.form == Form::Bits) raw.cells = fetch_bits(slice.values, slice, true);
  if (type.form == Form::Fixed) raw.cells = fetch_fixed(type, slice);
  if (type.form == Form::Bytes) raw = fetch_texts(type, slice);
  if (type.form == Form::Views) raw = fetch_views(slice, values);
  if (type.form == Form::Null) values.nulls = filled_bytes(slice.count, 1);
  values.cells = {{to}, raw.cells, nullptr, raw.data};
  if (conversion.is_identity() && (to != ir::Scalar::Str || raw.is_ascii)) return;
  if (values.nulls && !cover_nulls(raw.cells.get(), conversion.from().width, values)) {
    values.cells.cells = filled_bytes(slice.count * byte_width(to), 0);
    values.cells.payload = nullptr;
    return;
  }
  const auto spelt = std::make_shared<columns::Arena>();
  values.cells.cells = columns::allocate(slice.count * byte_width(to));
  conversion.run(raw.cells.get(), slice.count, values.cells.cells.get(), *spelt, values.misfits);
  if (!conversion.is_identity()) values.cells.payload = to == ir::Scalar::Str ? spelt : nullptr;
}

void ValueReader::look_up(const Type& type, const Slice& slice, std::optional<ir::Scalar> to, Values& values) {
  const auto [found, is_new] = dictionaries_.try_emplace({&type, to});
  auto& [known, dictionary] = found->second;
  if (is_new || known != slice.children.at(0)) dictionary = read(type.children[0], known = slice.children.at(0), to);

  const std::shared_ptr<std::byte> raw = fetch(slice.values, slice.count * type.width);
  if (slice.count == 0 || (values.nulls && !cover_nulls(raw.get(), type.width, values))) {
    values.cells = {dictionary.cells.type, filled_bytes(slice.count * byte_width(dictionary.cells.type.scalar), 0)};
    return;
  }
  std::vector<std::uint32_t> indices(slice.count);
  with_integer(type, [&]<class Number>(Number) {
    const std::span given(reinterpret_cast<const Number*>(raw.get()), slice.count);
    Number least = 0;
    Number greatest = 0;
    for (const Number index : given) {
      least = std::min(least, index);
      greatest = std::max(greatest, index);
    }
    if (least != 0 || std::cmp_greater_equal(greatest, std::min<std::size_t>(dictionary.count, UINT32_MAX))) {
      fail_invalid(name_, "an index is outside its dictionary");
    }
    std::ranges::copy(given, indices.begin());
  });
  values.cells = columns::gather(dictionary.cells, indices);
  if (dictionary.nulls) add_nulls(values, columns::gather({{ir::Scalar::Bool}, dictionary.nulls}, indices).cells);
  for (std::size_t row = 0; !dictionary.misfits.empty() && row < indices.size(); ++row) {
    const parquet::Misfit* const misfit = dictionary.find_misfit(indices[row], indices[row] + std::size_t{1});
    if (misfit != nullptr) values.misfits.push_back({row, misfit->reason});
  }
}

}  // namespace cleave::io::arrow
