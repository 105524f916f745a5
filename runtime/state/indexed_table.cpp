#include "runtime/state/indexed_table.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/state/slot_table.hpp"
#include "runtime/state/table_journal.hpp"

namespace cleave::state {
namespace {

bool has_floats(columns::Fields fields) {
  return std::ranges::any_of(fields, [](const ir::Field& field) { return is_float(field.type.scalar); });
}

/// The very bits of a value that is not null.
std::string_view bits_of_value(const columns::Column& column, std::size_t row) {
  if (column.type.is_array()) return {column.as<const char*>()[row], column.type.bytes()};
  if (column.type.scalar == columns::Scalar::Str) return column.as<const columns::Text>()[row].view();
  const std::size_t width = columns::cell_width(column.type);
  return {column.as<const char>() + row * width, width};
}

/// Equal only for rows that have the same bits.
std::string bits_of_row(std::span<const columns::Column> values, std::size_t row) {
  std::string bits;
  for (const columns::Column& column : values) {
    if (column.is_null(row)) {
      bits += '-';
    } else {
      const std::string_view value = bits_of_value(column, row);
      bits.append(std::to_string(value.size())).append(":").append(value);
    }
  }
  return bits;
}

/// Sets the flag of each row that differs between the two.
void flag_differences(const columns::Column& one, const columns::Column& other, std::span<std::uint8_t> flags) {
  if (one.type.optional || one.type.is_array() || one.type.scalar == columns::Scalar::Str) {
    for (std::size_t row = 0; row < flags.size(); ++row) {
      const bool has_null = one.is_null(row) || other.is_null(row);
      if (has_null ? one.is_null(row) != other.is_null(row) : bits_of_value(one, row) != bits_of_value(other, row)) {
        flags[row] = 1;
      }
    }
    return;
  }
  columns::with_cell_width(one.type, [&](auto width) {
    const std::byte* const left = one.cells.get();
    const std::byte* const right = other.cells.get();
    for (std::size_t row = 0; row < flags.size(); ++row) {
      flags[row] |= std::memcmp(left + row * width, right + row * width, width) != 0 ? 1 : 0;
    }
  });
}

/// What a revision has done to the rows of a slot, as far as is known.
enum Verdict : std::uint8_t { Unasked, Asked, Same, Listed };

}  // namespace

IndexedTable::IndexedTable(std::vector<ir::Field> fields, std::size_t keys, ir::Settles settles)
    : fields_(std::move(fields)),
      settles_(settles),
      first_stored_(has_floats(columns::Fields(fields_).first(keys)) ? 0 : keys),
      keys_(columns::Fields(fields_).first(keys)),
      rows_(columns::types_of(stored_fields())),
      all_unsettled_(settles != ir::Settles::AtOnce) {}

columns::Rows IndexedTable::locate(const columns::Batch& batch, bool with_nulls) {
  const auto key = std::span(batch.columns).first(keys());
  if (std::ranges::none_of(key, [](const columns::Column& part) { return part.type.optional; })) {
    return keys_.find(batch);
  }
  columns::Batch asked{batch.rows, {key.begin(), key.end()}};
  std::vector<const std::uint8_t*> unmatchable;
  for (std::size_t part = 0; part < key.size(); ++part) {
    if (!key[part].type.optional || (with_nulls && fields_[part].type.optional)) continue;
    unmatchable.push_back(key[part].nulls());
    asked.columns[part].type.optional = false;
    asked.columns[part].null_flags.reset();
  }
  const auto can_match = [&](std::size_t row) {
    return std::ranges::none_of(unmatchable, [&](const std::uint8_t* nulls) { return nulls[row] != 0; });
  };
  const columns::RowList present = columns::rows_where(batch.rows, can_match);
  found_.assign(batch.rows, absent);
  if (present.empty()) return found_;
  const columns::Rows slots = keys_.find(columns::keep_rows(std::move(asked), present));
  for (std::size_t index = 0; index < present.size(); ++index) found_[present[index]] = slots[index];
  return found_;
}

void IndexedTable::gather(columns::Rows slots, columns::Rows rows, std::span<const std::size_t> wanted,
                          std::vector<columns::Column>& out) const {
  std::vector<columns::Column> key;
  for (const std::size_t column : wanted) {
    if (column >= first_stored_) {
      out.push_back(rows_.store().gather(rows, column - first_stored_));
      continue;
    }
    if (key.empty()) key = keys_of(slots);
    out.push_back(key[column]);
  }
}

std::vector<columns::Column> IndexedTable::keys_of(columns::Rows slots) const {
  if (std::ranges::find(slots, absent) == slots.end()) return keys_.keys(slots).columns;
  const columns::RowList present = found_rows(slots);
  RowStore known(columns::types_of(keys_.fields()));
  if (!present.empty()) known.append(keys_.keys(columns::pick(slots, present)).columns, present.size());
  columns::RowList rows(slots.size(), absent);
  for (std::uint32_t index = 0; index < present.size(); ++index) rows[present[index]] = index;
  std::vector<columns::Column> key;
  known.gather(rows, key);
  return key;
}

std::vector<columns::Batch> IndexedTable::batches(columns::Rows slots) const {
  std::vector<std::size_t> all(fields_.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<columns::Batch> made;
  rows_.visit(slots, columns::rows_per_batch(fields_), [&](const TableRows::Found& found) {
    gather(found.slots, found.rows, all, made.emplace_back(columns::Batch{found.rows.size()}).columns);
  });
  return made;
}

columns::Rows IndexedTable::insert_keys(const columns::Batch& batch) {
  const columns::Rows slots = keys_.insert(batch);
  rows_.grow_to(keys_.slot_end());
  return slots;
}

std::shared_ptr<TableJournal> IndexedTable::start_journal(std::span<const std::size_t> kept) {
  auto journal = std::make_shared<TableJournal>(fields_, kept);
  note_rows(*journal, rows_.filled_slots(), 1);
  std::erase_if(journals_, [](const std::weak_ptr<TableJournal>& held) { return held.expired(); });
  journals_.push_back(journal);
  return journal;
}

void IndexedTable::note_rows(TableJournal& journal, columns::Rows slots, std::int64_t weight) const {
  rows_.visit(slots, columns::rows_per_batch(fields_), [&](const TableRows::Found& found) {
    columns::Batch batch{found.rows.size()};
    gather(found.slots, found.rows, journal.kept(), batch.columns);
    journal.add(std::move(batch), weight);
  });
}

void IndexedTable::vacate(columns::Rows slots) {
  for (const std::weak_ptr<TableJournal>& held : journals_) {
    if (const auto journal = held.lock()) note_rows(*journal, rows_.filled_among(slots), -1);
  }
  rows_.vacate(slots, vacated_);
}

void IndexedTable::fill(columns::Rows slots, const columns::Batch& batch) {
  for (const std::weak_ptr<TableJournal>& held : journals_) {
    const auto journal = held.lock();
    if (!journal) continue;
    columns::Batch kept{batch.rows};
    for (const std::size_t column : journal->kept()) kept.columns.push_back(batch.columns[column]);
    journal->add(std::move(kept), 1);
  }
  // Rows that another edit brings are as new to a revision as those that the table started with.
  if (settles_ == ir::Settles::AfterOneRound && !all_unsettled_ && !is_revising_) {
    unsettled_.insert(unsettled_.end(), slots.begin(), slots.end());
    all_unsettled_ = unsettled_.size() > slot_end();
  }
  keys_.touch(slots);
  rows_.fill(slots, std::span(batch.columns).first(keys()), stored_columns(batch));
}

void IndexedTable::load(const columns::Batch& batch) { fill(insert_keys(batch), batch); }

void IndexedTable::clear() {
  const std::uint64_t edited = edited_rows_ + rows_.store().size();
  *this = IndexedTable(fields_, keys(), settles_);
  edited_rows_ = edited;
}

columns::RowList IndexedTable::unsettled() const {
  if (all_unsettled_) return rows_.filled_slots();
  return settles_ == ir::Settles::WhenSeen ? unsettled_ : rows_.filled_among(unsettled_);
}

void IndexedTable::revise(columns::RowList slots, std::size_t named) {
  is_revising_ = true;
  edited_rows_ += slots.size();
  revised_ = std::move(slots);
  named_ = named;
}

void IndexedTable::propose(std::size_t place, ir::Edit edit, columns::Batch batch) {
  if (place >= proposals_.size()) proposals_.resize(place + 1);
  edited_rows_ += (edit == ir::Edit::Replace ? 2 : 1) * batch.rows;
  proposals_[place].edit = edit;
  proposals_[place].batches.push_back(std::move(batch));
}

void IndexedTable::commit() {
  // A revision may leave no row at all.
  if (is_revising_ && proposals_.empty()) proposals_.emplace_back();
  for (Proposal& proposal : proposals_) {
    // Another edit may have this place before the next commit.
    apply(std::exchange(proposal.edit, ir::Edit::Revise), proposal.batches);
    proposal.batches.clear();
  }
  std::erase_if(vacated_, [&](std::uint32_t slot) { return rows_.is_filled(slot); });
  if (!vacated_.empty()) {
    // Several edits may each have vacated a slot.
    std::ranges::sort(vacated_);
    vacated_.erase(std::ranges::unique(vacated_).begin(), vacated_.end());
    keys_.erase(vacated_);
    vacated_.clear();
  }
  rows_.collect_garbage();
}

void IndexedTable::apply(ir::Edit edit, const std::vector<columns::Batch>& batches) {
  if (edit == ir::Edit::Erase || edit == ir::Edit::Insert) {
    for (const columns::Batch& batch : batches) edit == ir::Edit::Erase ? vacate(find(batch)) : load(batch);
    return;
  }
  if (edit == ir::Edit::Revise && !is_revising_) return;
  proposed_slots_.clear();
  for (const columns::Batch& batch : batches) {
    const columns::Rows slots = insert_keys(batch);
    proposed_slots_.insert(proposed_slots_.end(), slots.begin(), slots.end());
  }
  if (edit == ir::Edit::Revise) {
    all_unsettled_ = false;
    unsettled_.clear();
    if (settles_ == ir::Settles::WhenSeen) find_unsettled(batches);
  }
  const std::size_t vacated_before = vacated_.size();
  vacate(edit == ir::Edit::Revise ? revised_ : proposed_slots_);
  // What a replacement vacates, it fills again.
  if (edit == ir::Edit::Replace) vacated_.resize(vacated_before);
  columns::Rows slots = proposed_slots_;
  for (const columns::Batch& batch : batches) {
    fill(slots.first(batch.rows), batch);
    slots = slots.subspan(batch.rows);
  }
  if (edit == ir::Edit::Revise) is_revising_ = false;
}

/// A key has settled if no row named it, and its new rows are its old ones.
void IndexedTable::find_unsettled(const std::vector<columns::Batch>& batches) {
  verdicts_.grow_to(slot_end());
  const auto unsettle = [&](std::uint32_t slot) {
    if (std::exchange(verdicts_[slot], Listed) != Listed) unsettled_.push_back(slot);
  };
  const columns::Rows asked = columns::Rows(revised_).subspan(named_);
  for (const std::uint32_t slot : asked) verdicts_[slot] = Asked;

  std::map<std::uint32_t, std::vector<std::string>> several;  // The new rows of the slots that had more than one.
  columns::Rows slots = proposed_slots_;
  columns::RowList room;
  for (const columns::Batch& batch : batches) {
    const columns::RowList compared = columns::rows_where(batch.rows, [&](std::uint32_t row) {
      const std::uint32_t slot = slots[row];
      if (verdicts_[slot] != Asked) {
        unsettle(slot);
        return false;
      }
      if (rows_.has_several(slot)) {
        several[slot].push_back(bits_of_row(stored_columns(batch), row));
        return false;
      }
      verdicts_[slot] = Same;
      return true;
    });
    const columns::RowList own = columns::pick(slots, compared);
    const columns::Rows old_rows = rows_.first_rows(own, room);
    std::vector<std::uint8_t> differs(compared.size());
    for (std::size_t column = first_stored_; column < fields_.size() && !compared.empty(); ++column) {
      flag_differences(rows_.store().gather(old_rows, column - first_stored_),
                       columns::gather(batch.columns[column], compared), differs);
    }
    for (std::size_t index = 0; index < own.size(); ++index) {
      if (differs[index] != 0) unsettle(own[index]);
    }
    slots = slots.subspan(batch.rows);
  }
  for (auto& [slot, rows] : several) {
    std::vector<std::string> old_rows;
    for (const columns::Batch& batch : this->batches({&slot, 1})) {
      for (std::size_t row = 0; row < batch.rows; ++row) old_rows.push_back(bits_of_row(stored_columns(batch), row));
    }
    std::ranges::sort(rows);
    std::ranges::sort(old_rows);
    if (rows != old_rows) unsettle(slot);
  }
  for (const std::uint32_t slot : asked) verdicts_[slot] = Unasked;
  for (const std::uint32_t slot : unsettled_) verdicts_[slot] = Unasked;
}

void IndexedTable::save(Saver& out) {
  keys_.save(out, 0, 0, stored_fields(), [this](columns::Rows slots, const ValueSink& sink) {
    rows_.visit(slots, columns::rows_per_batch(fields_), [&](const TableRows::Found& found) {
      std::vector<columns::Column> values;
      rows_.store().gather(found.rows, values);
      sink(found.slots, std::move(values));
    });
  });
}

void IndexedTable::restore(const columns::Batch& saved) {
  SlotTable::check_saved(saved, keys_.fields(), stored_fields());
  load({saved.rows, {saved.columns.end() - std::ssize(fields_), saved.columns.end()}});
}

}  // namespace cleave::state
