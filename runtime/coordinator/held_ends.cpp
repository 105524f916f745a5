#include "runtime/coordinator/held_ends.hpp"

#include <algorithm>

namespace cleave::worker {

HeldEnds::HeldEnds(SplitAssigners& split_assigners, checkpoint::CheckpointStore& checkpoint_store)
    : split_assigners_(split_assigners), checkpoint_store_(checkpoint_store) {
  if (std::ranges::none_of(split_assigners, [](const auto& entry) { return entry.second.is_live(); })) return;
  for (auto& [stage, assigner] : split_assigners) {
    const bool is_file = !checkpoint_store.has_journal(assigner.input());
    if (!is_file && !checkpoint_store.reopens(assigner.input())) continue;
    (is_file ? files_ : pipes_).push_back(&assigner);
    assigner.hold_end(true);
  }
  held_files_ = files_;
  release_files();
}

bool HeldEnds::feeders_have_gone() const {
  const auto is_fed = [](const auto& entry) { return entry.second.is_live_file() && !entry.second.is_spent(); };
  return std::ranges::any_of(pipes_, &SplitAssigner::waits_to_end) && std::ranges::none_of(split_assigners_, is_fed);
}

void HeldEnds::release_pipes() {
  for (SplitAssigner* const pipe : std::exchange(pipes_, {})) pipe->hold_end(false);
}

bool HeldEnds::any_file_waits() const { return std::ranges::any_of(held_files_, &SplitAssigner::waits_to_end); }

void HeldEnds::note_spent_files() {
  for (const SplitAssigner* const file : files_) {
    if (file->is_read_whole()) checkpoint_store_.note_spent(file->input());
  }
}

bool HeldEnds::release_files(bool all) {
  return std::erase_if(held_files_, [&](SplitAssigner* file) {
           const bool is_free = all || checkpoint_store_.has_spent(file->input());
           file->hold_end(!is_free);
           return is_free;
         }) != 0;
}

}  // namespace cleave::worker
