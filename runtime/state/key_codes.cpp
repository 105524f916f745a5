#include "runtime/state/key_codes.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/columns/encoding.hpp"

namespace cleave::state::hashing {
namespace {

constexpr std::uint32_t longest_spelt_text = 3;
/// No table has this many slots. From here on a code is a text's size, in the top byte, and its bytes.
constexpr std::uint32_t first_spelt_code = 0xF0000000;

std::uint32_t spelt_code(const columns::Text& text) {
  return first_spelt_code | text.size << 24 | columns::load<std::uint32_t>(text.bytes);
}

}  // namespace

bool narrow_integers(columns::Column& column, std::size_t rows) {
  columns::Column narrow = columns::Column::make({columns::Scalar::I32}, rows);
  const auto* const from = column.as<const std::uint64_t>();
  auto* const to = narrow.as<std::uint32_t>();
  std::uint64_t excess = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    to[row] = static_cast<std::uint32_t>(from[row]);
    excess |= from[row] + (std::uint64_t{1} << 31);
  }
  if (excess >> 32 != 0) return false;
  column.type.scalar = columns::Scalar::I32;
  column.cells = std::move(narrow.cells);
  return true;
}

void widen_integers(columns::Column& column, const columns::Type& type, std::size_t rows) {
  const columns::Column narrow = column;
  column.type = type;
  column.cells = columns::allocate(rows * sizeof(std::int64_t));
  std::copy_n(narrow.as<const std::int32_t>(), rows, column.as<std::int64_t>());
}

columns::Column TextCodes::encode(const columns::Column& texts, std::size_t rows, bool inserts) {
  columns::Column column = columns::Column::make({columns::Scalar::I32}, rows);
  auto* const codes = column.as<std::uint32_t>();
  const auto* const cells = texts.as<const columns::Text>();
  std::size_t row = 0;
  for (; row < rows && cells[row].size <= longest_spelt_text && !texts.is_null(row); ++row) {
    codes[row] = spelt_code(cells[row]);
  }
  if (row == rows) return column;
  const columns::Batch alone{rows, {texts}};
  const columns::Rows slots = inserts ? table_.insert(alone) : table_.find(alone);
  for (; row < rows; ++row) {
    const std::uint32_t is_spelt = std::uint32_t{cells[row].size <= longest_spelt_text} & !texts.is_null(row);
    codes[row] = slots[row] ^ ((slots[row] ^ spelt_code(cells[row])) & -is_spelt);
  }
  return column;
}

columns::Column TextCodes::decode(columns::Rows codes) const {
  const columns::RowList stored =
      columns::rows_where(codes.size(), [&](std::size_t row) { return codes[row] < first_spelt_code; });
  if (stored.size() == codes.size()) return table_.keys(codes).front();
  const columns::Column others = table_.keys(columns::pick(codes, stored)).front();
  columns::Column texts = columns::Column::make(type_, codes.size());
  texts.payload = others.payload;
  for (std::size_t row = 0, next = 0; row < codes.size(); ++row) {
    columns::Text& text = texts.as<columns::Text>()[row] = {};
    const bool is_spelt = codes[row] >= first_spelt_code;
    if (type_.optional) texts.nulls()[row] = !is_spelt && others.is_null(next) ? 1 : 0;
    if (is_spelt) {
      text.size = (codes[row] - first_spelt_code) >> 24;
      columns::store(text.bytes, codes[row] & 0xFFFFFF);
    } else {
      text = others.as<const columns::Text>()[next++];
    }
  }
  return texts;
}

void TextCodes::keep_only(const std::function<void(const SlotVisitor&)>& show) {
  std::vector<bool> is_used(table_.slot_end());
  show([&](columns::Rows codes) {
    for (const std::uint32_t code : codes) {
      if (code < first_spelt_code) is_used[code] = true;
    }
  });
  columns::RowList unused;
  table_.visit_slots(columns::batch_rows, [&](columns::Rows some) {
    std::ranges::copy_if(some, std::back_inserter(unused), [&](std::uint32_t slot) { return !is_used[slot]; });
  });
  table_.erase(unused);
}

}  // namespace cleave::state::hashing
