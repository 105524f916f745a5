#include "runtime/operators/skipping/state_guard.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "runtime/compiled/host.hpp"

namespace cleave::operators {
namespace {

cl_owned_text& owned_text_at(std::byte* record, std::size_t offset) {
  return *reinterpret_cast<cl_owned_text*>(record + offset);
}

}  // namespace

StateGuard::StateGuard(const plan::Compute& action)
    : record_bytes_(action.state.bytes),
      may_spoil_(action.may_spoil_state),
      starts_itself_(action.deadlines.has_value()) {
  for (const plan::RecordColumn& column : action.state.columns) {
    if (column.field.type.scalar == columns::Scalar::Str) text_offsets_.push_back(column.offset);
  }
}

void StateGuard::note_restored(columns::Rows slots) {
  for (const std::uint32_t slot : slots) {
    if (slot >= started_.size()) started_.resize(std::size_t{slot} + 1);
    started_[slot] = 1;
  }
}

void StateGuard::begin(columns::Rows slots, const state::Records& records, std::size_t slot_end) {
  slots_ = slots;
  records_ = &records;
  if (!starts_itself_ && started_.size() < slot_end) started_.resize(slot_end);
  if (may_spoil_ && copy_of_.size() < slot_end) copy_of_.resize(slot_end, no_copy);
}

void StateGuard::open_window(cl_call& call, std::size_t first, std::size_t count) {
  first_ = first;
  if (may_spoil_) copy_states(first, count);
  show_states(call, first, count);
}

void StateGuard::open_again(cl_call& call, std::size_t row) { show_states(call, row, 1); }

/// The function knows a key's first row by its slot being the next unused one, which no longer holds once a key has
/// been erased. So each row is shown a slot of its own, which is a chunk of one record.
void StateGuard::show_states(cl_call& call, std::size_t first, std::size_t count) {
  starting_.clear();
  shown_slots_.resize(count);
  shown_records_.resize(2 * count);
  for (std::size_t row = 0; row < count; ++row) {
    const std::uint32_t slot = slots_[first + row];
    std::size_t shown = row;
    if (!starts_itself_ && started_[slot] == 0) {
      started_[slot] = 1;
      shown = count + starting_.size();
      starting_.push_back(static_cast<std::uint32_t>(first + row));
    }
    shown_slots_[row] = static_cast<std::uint32_t>(shown);
    shown_records_[shown] = reinterpret_cast<char*>(records_->at(slot));
  }
  call.slots = shown_slots_.data();
  call.known_keys = count;
  call.state_chunks = shown_records_.data();
  call.chunk_shift = 0;
}

void StateGuard::copy_states(std::size_t first, std::size_t count) {
  for (const Copy& copy : copies_) copy_of_[copy.slot] = no_copy;
  copies_.clear();
  copied_bytes_.clear();
  for (const std::uint32_t slot : slots_.subspan(first, count)) {
    if (copy_of_[slot] != no_copy || (!starts_itself_ && started_[slot] == 0)) continue;
    copy_of_[slot] = static_cast<std::uint32_t>(copies_.size());
    copies_.push_back({slot, copied_bytes_.size()});
    std::byte* const record = records_->at(slot);
    copied_bytes_.append(reinterpret_cast<const char*>(record), record_bytes_);
    for (const std::size_t offset : text_offsets_) copied_bytes_ += compiled::view(owned_text_at(record, offset).text);
  }
}

columns::RowList StateGuard::undo(cl_call& call, std::size_t row) {
  for (; !starting_.empty() && starting_.back() > row; starting_.pop_back()) started_[slots_[starting_.back()]] = 0;
  if (call.has_left_state != 0) return {};
  const std::uint32_t slot = slots_[row];
  if (!starting_.empty() && starting_.back() == row) {
    unstart(call, slot);
    unstarted_.push_back(slot);
    return {};
  }
  if (!may_spoil_) return {};
  copy_of_[slot] == no_copy ? unstart(call, slot) : set_back(call, slot);
  columns::RowList again;
  for (std::size_t earlier = first_; earlier < row; ++earlier) {
    if (slots_[earlier] == slot) again.push_back(static_cast<std::uint32_t>(earlier));
  }
  return again;
}

void StateGuard::set_back(cl_call& call, std::uint32_t slot) {
  static const auto own_text = compiled::Host::services().own;
  unstart(call, slot);
  if (!starts_itself_) started_[slot] = 1;
  std::byte* const record = records_->at(slot);
  const char* next = copied_bytes_.data() + copies_[copy_of_[slot]].at;
  std::memcpy(record, next, record_bytes_);
  next += record_bytes_;
  for (const std::size_t offset : text_offsets_) {
    cl_owned_text& cell = owned_text_at(record, offset);
    const std::string_view text(next, std::exchange(cell, {}).text.size);
    own_text(&call, &cell, compiled::text_of(text));
    next += text.size();
  }
}

void StateGuard::unstart(cl_call& call, std::uint32_t slot) {
  for (const std::size_t offset : text_offsets_)
    compiled::Host::disown(&call, owned_text_at(records_->at(slot), offset));
  if (!starts_itself_) started_[slot] = 0;
}

columns::RowList StateGuard::take_unstarted() {
  columns::RowList slots = std::exchange(unstarted_, {});
  std::erase_if(slots, [this](std::uint32_t slot) { return started_[slot] != 0; });
  std::ranges::sort(slots);
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  return slots;
}

}  // namespace cleave::operators
