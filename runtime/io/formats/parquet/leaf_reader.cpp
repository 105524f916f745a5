#include "runtime/io/formats/parquet/leaf_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"
#include "runtime/io/formats/parquet/nulls.hpp"

namespace cleave::io::parquet {
namespace {

/// Entries are decoded so many at a time, so that what lies between the steps stays in the first cache.
constexpr std::size_t entry_step = 1024;

Hybrid open_levels(std::string_view bytes, bool bit_packed, unsigned max_level) {
  const unsigned width = std::bit_width(max_level);
  return bit_packed ? Hybrid::bit_packed(bytes, width) : Hybrid(bytes, width);
}

/// Gives how many of the levels are the highest.
std::size_t read_levels(Hybrid& levels, std::uint8_t max_level, std::uint8_t* to, std::size_t count) {
  levels.read(to, count);
  std::uint8_t highest = 0;
  std::uint16_t at_max = 0;
  for (std::size_t index = 0; index < count; ++index) {
    highest = std::max(highest, to[index]);
    at_max += to[index] == max_level ? 1 : 0;
  }
  if (highest > max_level) fail_damaged("a level is deeper than its column");
  return at_max;
}

}  // namespace

LeafReader::LeafReader(const Schema& schema, std::size_t leaf, const ColumnMetaData& chunk, std::uint64_t rows,
                       PageSource& source, Conversion conversion)
    : path_(schema.path_of(schema.leaf(leaf))),
      max_repetition_(schema.leaf(leaf).max_repetition),
      max_definition_(schema.leaf(leaf).max_definition),
      rows_left_(rows),
      conversion_(std::move(conversion)),
      cell_bytes_(byte_width(conversion_.to())),
      source_(source),
      pages_(source, chunk, max_repetition_, max_definition_),
      page_(source.allowance) {}

void LeafReader::open_page() {
  entries_left_ = pages_.next();
  unpack_page();
}

void LeafReader::unpack_page() {
  values_.reset();
  const Page page = pages_.unpack(page_);
  repetitions_ = open_levels(page.repetitions, page.bit_packed_repetitions, max_repetition_);
  definitions_ = open_levels(page.definitions, page.bit_packed_definitions, max_definition_);
  if (page.encoding != Encoding::RleDictionary && page.encoding != Encoding::PlainDictionary) {
    values_ = make_value_decoder(page, conversion_.from(), source_.allowance);
  } else if (page.values.empty()) {
    indices_ = Hybrid({}, 1);
  } else {
    indices_ = Hybrid(page.values.substr(1), static_cast<std::uint8_t>(page.values.front()));
  }
}

const ChunkDictionary& LeafReader::dictionary() {
  if (!dictionary_) dictionary_ = std::make_unique<ChunkDictionary>(pages_, conversion_, source_.allowance);
  return *dictionary_;
}

void LeafReader::read_values(std::size_t count, std::byte* cells, std::size_t first_index, Target& target) {
  if (count == 0) return;
  const auto hold = [&](const columns::Owner& owner) {
    if (owner && (target.owners.empty() || target.owners.back() != owner)) target.owners.push_back(owner);
  };
  if (!values_) {
    const ChunkDictionary& known = dictionary();
    std::array<std::uint32_t, entry_step> indices;
    for (std::size_t done = 0; done < count; done += entry_step) {
      const std::size_t some = std::min(entry_step, count - done);
      indices_.read(indices.data(), some);
      known.gather({indices.data(), some}, cells + done * cell_bytes_, target.misfits, first_index + done);
    }
    return hold(known.owner());
  }
  const bool gives_texts = conversion_.to() == ir::Scalar::Str;
  const bool is_identity = conversion_.is_identity();
  const Decoded decoded = values_->read(count, is_identity ? cells : nullptr);
  if (gives_texts && is_identity) hold(decoded.owner ? decoded.owner : page_.owner());
  if (is_identity && (!gives_texts || decoded.is_utf8)) {
    if (decoded.values != cells) std::memcpy(cells, decoded.values, count * cell_bytes_);
    return;
  }
  if (gives_texts && !is_identity && !target.texts) hold(target.texts = std::make_shared<columns::Arena>());
  columns::Arena unused;
  conversion_.run(decoded.values, count, cells, target.texts ? *target.texts : unused, target.misfits, first_index);
}

/// Makes the page's own bytes the cells of the column, if they can be.
bool LeafReader::share_values(std::size_t count, columns::Column& column) {
  const std::byte* const values = values_ && conversion_.is_identity() ? values_->in_page() : nullptr;
  if (values == nullptr || reinterpret_cast<std::uintptr_t>(values) % cell_bytes_ != 0) return false;
  values_->read(count, nullptr);
  column.cells = {page_.owner(), const_cast<std::byte*>(values)};
  return true;
}

void LeafReader::read_among_nulls(std::size_t count, std::size_t first_row, const columns::Column& column,
                                  Target& target) {
  std::array<std::uint8_t, entry_step> own_flags;
  std::uint8_t* const nulls = column.type.optional ? column.nulls() + first_row : own_flags.data();
  const std::size_t present = read_levels(definitions_, max_definition_, nulls, count);
  const std::uint8_t max_level = max_definition_;
  for (std::size_t row = 0; row < count; ++row) nulls[row] = nulls[row] != max_level ? 1 : 0;
  std::byte* const cells = column.cells.get() + first_row * cell_bytes_;
  if (present == count) return read_values(count, cells, first_row, target);

  alignas(32) std::array<std::byte, entry_step * sizeof(columns::Text) + spread_slack> dense;
  Misfits& misfits = target.misfits;
  const std::size_t earlier = misfits.size();
  read_values(present, dense.data(), 0, target);
  spread_among_nulls(dense.data(), cell_bytes_, {nulls, count}, cells);
  if (column.type.optional && misfits.size() == earlier) return;

  Misfits of_values(std::make_move_iterator(misfits.begin() + earlier), std::make_move_iterator(misfits.end()));
  misfits.resize(earlier);
  auto next = of_values.begin();
  for (std::size_t row = 0, value = 0; row < count; ++row) {
    if (nulls[row] != 0) {
      if (!column.type.optional) misfits.push_back({first_row + row, null_reason(column.type)});
    } else if (const std::size_t index = value++; next != of_values.end() && next->index == index) {
      misfits.push_back({first_row + row, std::move((next++)->reason)});
    }
  }
}

/// Goes as far as the rows have indices into a dictionary whose values all fit.
columns::Rows LeafReader::read_indices(std::size_t rows, columns::RowList& indices) {
  std::size_t done = 0;
  while (done < rows) {
    if (entries_left_ == 0) open_page();
    const std::size_t count = std::min(rows - done, entries_left_);
    Hybrid after = definitions_;
    if (values_ || !after.take_run(max_definition_, count) || !dictionary().all_fit()) break;
    definitions_ = after;
    if (indices.size() < rows) indices.resize(rows);
    indices_.read(indices.data() + done, count);
    entries_left_ -= count;
    done += count;
  }
  return {indices.data(), done};
}

/// The indices of the `leading` rows have been read.
columns::Column LeafReader::fill_column(std::size_t rows, bool optional, columns::Rows leading, Misfits& misfits) {
  columns::Column column{{conversion_.to(), {}, optional}};
  Target target{misfits};
  if (optional) column.null_flags = columns::allocate(rows);
  if (!leading.empty()) {
    column.cells = columns::allocate(rows * cell_bytes_);
    if (optional) std::memset(column.nulls(), 0, leading.size());
    dictionary_->gather(leading, column.cells.get(), misfits, 0);
    target.owners.push_back(dictionary_->owner());
  }
  for (std::size_t row = leading.size(); row < rows;) {
    if (entries_left_ == 0) open_page();
    std::size_t count = std::min(rows - row, entries_left_);
    const bool all_present = definitions_.take_run(max_definition_, count);
    const bool is_shared = all_present && count == rows && share_values(count, column);
    if (!column.cells) column.cells = columns::allocate(rows * cell_bytes_);
    if (all_present) {
      if (column.type.optional) std::memset(column.nulls() + row, 0, count);
      if (!is_shared) read_values(count, column.cells.get() + row * cell_bytes_, row, target);
    } else {
      count = std::min(count, entry_step);
      read_among_nulls(count, row, column, target);
    }
    entries_left_ -= count;
    row += count;
  }
  column.payload = columns::join_owners(std::move(target.owners));
  return column;
}

columns::Column LeafReader::read_column(std::size_t rows, bool optional, Misfits& misfits) {
  return in_column(path_, [&] { return fill_column(rows, optional, {}, misfits); });
}

FieldValues LeafReader::read_indexed(std::size_t rows, bool optional, Misfits& misfits, columns::RowList& indices) {
  return in_column(path_, [&] {
    const columns::Rows leading = read_indices(rows, indices);
    return leading.size() == rows ? dictionary_->values_at(leading)
                                  : FieldValues{fill_column(rows, optional, leading, misfits)};
  });
}

/// Appends levels of the page in hand, and gives their number. It counts down the rows that they start, and has
/// `ended` once it sees the start of one more.
std::size_t LeafReader::read_repetitions(std::size_t& rows, std::vector<std::uint8_t>& repetitions, bool& ended) {
  if (next_ahead_ == repetitions_ahead_.size()) {
    repetitions_ahead_.resize(std::min(entry_step, entries_left_));
    read_levels(repetitions_, max_repetition_, repetitions_ahead_.data(), repetitions_ahead_.size());
    next_ahead_ = 0;
  }
  const auto first = repetitions_ahead_.begin() + static_cast<std::ptrdiff_t>(next_ahead_);
  if (repetitions.empty() && *first != 0) fail_damaged("a chunk starts inside a row");
  auto last = first;
  for (; last != repetitions_ahead_.end() && (*last != 0 || rows != 0); ++last) rows -= *last == 0 ? 1 : 0;
  ended = last != repetitions_ahead_.end() || (rows == 0 && max_repetition_ == 0);
  repetitions.insert(repetitions.end(), first, last);
  next_ahead_ += last - first;
  return last - first;
}

void LeafReader::fill_entries(std::size_t rows, Entries& entries) {
  entries.repetitions.clear();
  entries.definitions.clear();
  entries.misfits.clear();
  entries.value_count = 0;
  std::size_t room = std::max(rows, entry_step);
  entries.values = columns::Column::make({conversion_.to()}, room);
  Target target{entries.misfits};
  rows_left_ -= rows;
  for (bool ended = rows == 0; !ended;) {
    if (entries_left_ == 0) {
      if (rows == 0 && pages_.is_spent()) break;
      open_page();
    }
    const std::size_t count = read_repetitions(rows, entries.repetitions, ended);
    entries_left_ -= count;
    const std::size_t total = entries.repetitions.size();
    // Each list may be twice as large as it need be, and is copied as it grows.
    source_.allowance.require(total * 3 * (cell_bytes_ + 2));
    entries.definitions.resize(total);
    const std::size_t present =
        read_levels(definitions_, max_definition_, entries.definitions.data() + total - count, count);
    const std::size_t filled = entries.value_count * cell_bytes_;
    if (entries.value_count + present > room) {
      const auto smaller = std::exchange(entries.values.cells, columns::allocate((room *= 2) * cell_bytes_));
      std::memcpy(entries.values.cells.get(), smaller.get(), filled);
    }
    read_values(present, entries.values.cells.get() + filled, entries.value_count, target);
    entries.value_count += present;
  }
  if (rows_left_ == 0 && (entries_left_ != 0 || !pages_.is_spent()))
    fail_damaged("a chunk has more rows than its group");
  entries.values.payload = columns::join_owners(std::move(target.owners));
}

void LeafReader::read_entries(std::size_t rows, Entries& entries) {
  in_column(path_, [&] { fill_entries(rows, entries); });
}

void LeafReader::skip_flat(std::uint64_t rows) {
  rows_left_ -= rows;
  repetitions_ahead_.clear();
  next_ahead_ = 0;
  if (rows >= entries_left_) {
    do {
      rows -= std::exchange(entries_left_, 0);
      if (rows == 0) return;
      entries_left_ = pages_.next();
    } while (rows >= entries_left_);
    unpack_page();
  }
  entries_left_ -= rows;
  std::size_t present = rows;
  if (!definitions_.take_run(max_definition_, rows)) {
    std::array<std::uint8_t, entry_step> levels;
    for (present = 0; rows > 0; rows -= std::min(rows, entry_step)) {
      present += read_levels(definitions_, max_definition_, levels.data(), std::min(rows, entry_step));
    }
  }
  values_ ? values_->skip(present) : indices_.skip(present);
}

void LeafReader::skip(std::uint64_t rows) {
  if (max_repetition_ == 0) return in_column(path_, [&] { skip_flat(rows); });
  constexpr std::uint64_t row_step = 64;
  for (Entries entries; rows > 0; rows -= std::min(rows, row_step)) read_entries(std::min(rows, row_step), entries);
}

}  // namespace cleave::io::parquet
