#include "runtime/checkpoint/upgrade/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "planner/ir/wording.hpp"
#include "runtime/checkpoint/identity/operator_names.hpp"
#include "runtime/checkpoint/upgrade/saved_layouts.hpp"
#include "runtime/columns/digests.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

using worker::Holder;

/// As `send … by` chooses it.
std::size_t member_of(const columns::Batch& batch, const Sources& key, std::size_t row, std::size_t members) {
  std::string text;
  for (std::size_t part = 0; part < key.size(); ++part) {
    const columns::Column& column = batch.columns[key[part]];
    if (part != 0) text += '\x1F';
    const std::size_t start = text.size();
    if (column.is_null(row)) text += '\0';
    columns::format_cell(text, column, row);
    if (ir::is_float(column.type.scalar) && text[start] == '-' && columns::parse_f64(text.substr(start)) == 0.0) {
      text.erase(start, 1);
    }
  }
  return static_cast<std::size_t>(columns::stable_hash(text)) % members;
}

/// Each cell is an array of one count.
columns::Column capped(const columns::Column& counts, std::size_t rows, std::int64_t highest) {
  columns::Column values = columns::Column::make({columns::Scalar::I64}, rows);
  columns::Column arrays = columns::Column::make(counts.type, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    values.as<std::int64_t>()[row] = std::min(*counts.as<const std::int64_t*>()[row], highest);
    arrays.as<const std::int64_t*>()[row] = values.as<std::int64_t>() + row;
  }
  arrays.payload = std::move(values.cells);
  return arrays;
}

/// Whether each saved row stands for itself, and not for all the rows of a key.
bool holds_rows(PlacedStage at, Holder holder) {
  const auto* const sort = at.as<plan::Sort>();
  return holder == Holder::Queue ? aggregates_of(at.stage()) == nullptr : sort != nullptr && !sort->limit;
}

/// The columns by which the saved rows came to their member, if they have them all.
Sources sent_by(PlacedStage at, const worker::Label& label) {
  const Sources& key = at.stage().inputs.at(label.port).member_key;
  const auto is_key = [&](std::size_t column) { return column < key_count(at.stage()); };
  return !at.carries() && (holds_rows(at, label.holder) || std::ranges::all_of(key, is_key)) ? key : Sources();
}

std::vector<std::string> names_at(PlacedStage at, std::size_t port, const Sources& places) {
  std::vector<std::string> names;
  names.reserve(places.size());
  for (const std::size_t place : places) names.push_back(at.fields(port).at(place).name);
  return names;
}

}  // namespace

std::optional<Conversion> Conversion::of(const StagePair& pair, const worker::PartHeading& saved, bool knows_sends) {
  Conversion made;
  worker::Label& label = made.label_ = saved.label;
  label.stage = pair.after.id;
  label.stream = pair.after.stage().stream;
  label.step = pair.after.stage().title;
  const std::optional<SavedLayout> layout = convert_layout(pair, saved);
  if (!layout) return {};
  made.columns_ = layout->columns;
  made.keeps_positions_ = layout->keeps_positions;
  label.holder = layout->holder;
  label.kind = layout->kind;
  label.names.clear();
  for (const std::size_t column : made.columns_) {
    if (column < saved.label.names.size()) label.names.push_back(saved.label.names[column]);
  }
  if (label.holder == Holder::Launcher) return made;
  // Its combiner has dropped some of the rows past the old count, and which ones depends on the shards.
  if (const auto* const take = pair.before.as<plan::Take>(); take != nullptr && label.holder == Holder::KeyedState) {
    made.highest_count_ = take->count;
  }
  made.choose_members(pair, knows_sends);
  return made;
}

void Conversion::choose_members(const StagePair& pair, bool knows_sends) {
  const auto location_of = [&](PlacedStage at) -> const plan::Location& {
    return at.plan.locations.at(at.source(label_.port).stage().location);
  };
  const plan::Location& from = location_of(pair.before);
  const plan::Location& to = location_of(pair.after);
  if (from.members == 1 && to.members == 1) return;
  const Sources old_key = sent_by(pair.before, label_);
  member_key_ = sent_by(pair.after, label_);
  if (from.members == to.members) {
    const bool may_lack_key = !knows_sends || holds_rows(pair.after, label_.holder);
    if (may_lack_key && (old_key.empty() || member_key_.empty())) return;
    if (names_at(pair.before, label_.port, old_key) == names_at(pair.after, label_.port, member_key_)) return;
  }
  if ((from.members != 1 && old_key.empty()) || (to.members != 1 && member_key_.empty())) {
    const std::string change = from.members == to.members
                                   ? fmt::format("its rows come to `{}` in another way", to.name)
                                   : fmt::format("it was on {} of `{}` and is now on {}",
                                                 counted(from.members, "member"), from.name, to.members);
    throw Misfit(change + ", and only state that has the keys of a `send … by` can move");
  }
  members_ = to.members;
}

std::vector<std::pair<std::size_t, columns::Batch>> Conversion::apply(columns::Batch batch, std::size_t member) const {
  const std::vector<columns::Column> old = std::exchange(batch.columns, {});
  for (const std::size_t column : columns_) batch.columns.push_back(old.at(column));
  if (!keeps_positions_) batch.position.reset();
  if (highest_count_) batch.columns.back() = capped(batch.columns.back(), batch.rows, *highest_count_);
  if (!members_) return {{member, std::move(batch)}};

  columns::RowList members(batch.rows);
  for (std::size_t row = 0; row < batch.rows; ++row) members[row] = member_of(batch, member_key_, row, *members_);
  std::vector<columns::Batch> divided = columns::partition({&batch, 1}, members, *members_);
  std::vector<std::pair<std::size_t, columns::Batch>> shares;
  for (std::size_t to = 0; to < divided.size(); ++to) {
    if (divided[to].rows != 0) shares.emplace_back(to, std::move(divided[to]));
  }
  return shares;
}

}  // namespace cleave::checkpoint::upgrade
