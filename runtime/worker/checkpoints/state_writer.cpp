#include "runtime/worker/checkpoints/state_writer.hpp"

#include <algorithm>
#include <utility>

#include "runtime/worker/checkpoints/filing.hpp"

namespace cleave::worker {

StateWriter::StateWriter(Shard& shard, std::string attempt, const io::FileStore* folder, io::Wake wake)
    : shard_(shard), attempt_(std::move(attempt)), folder_(folder), background_(std::move(wake)) {}

void StateWriter::write(Snapshot::Contents snapshot) {
  ensure(!snapshot_, "a snapshot is taken when the one before is filed");
  snapshot_ = std::move(snapshot);
  names_.clear();
  is_posted_ = false;
  post_more();
}

/// Files for the launcher wait in memory for credit, so only a few are made ahead.
void StateWriter::post_more() {
  constexpr std::size_t most_waiting = 2;
  const StateShare share{shard_.worker_id.shard, shard_.shards()};
  auto& segments = snapshot_->segments;
  while (!segments.empty() && (folder_ != nullptr || drafts_.size() < most_waiting)) {
    auto entry = segments.extract(segments.begin());
    const std::string& name = names_.emplace_back(state_file_name(attempt_, shard_.self(), entry.key()));
    background_.post([this, share, name, parts = std::move(entry.mapped()),
                      &file = drafts_.emplace_back(Draft{entry.key()}).file]() mutable {
      std::vector<std::string> saved(parts.size());
      std::ranges::transform(parts, saved.begin(), &Snapshot::Part::take);
      file = encode_state_file(name, file_parts(shard_.plan, share, std::move(saved)));
      if (folder_ != nullptr) folder_->put(name, std::exchange(file.bytes, {}));
    });
  }
  if (segments.empty() && !std::exchange(is_posted_, true))
    background_.post([this, names = names_] { require_token(names); });
}

/// A worker that has been given up for lost leaves nothing behind.
void StateWriter::require_token(const std::vector<std::string>& written) const {
  if (folder_ == nullptr || written.empty() || folder_->read(token_name(attempt_), 0, 1)) return;
  folder_->remove(written);
  throw RunError(folder_->place_of(token_name(attempt_)) +
                 ": error: the file is gone, so the checkpoint folder was emptied, or another attempt has it");
}

bool StateWriter::step() try { return snapshot_ && take_finished(); } catch (const RunError& error) {
  snapshot_.reset();
  shard_.mailbox.send(shard_.layout.launcher(), message::Recovery(message::Unwritten{error.what()}));
  return true;
}

bool StateWriter::take_finished() {
  const std::size_t unfinished = background_.unfinished();
  bool any = unfinished != 0 && !background_.has_thread();
  // The last job makes no draft.
  const std::size_t unmade = unfinished - (is_posted_ && unfinished != 0 ? 1 : 0);
  while (drafts_.size() > unmade && unacknowledged_bytes_ < shard_.credit.exchange_bytes) {
    auto& [listing, bytes] = drafts_.front().file;
    if (folder_ == nullptr) {
      unacknowledged_bytes_ += bytes.size();
      shard_.mailbox.send(shard_.layout.launcher(), message::Recovery(message::File{listing.name, std::move(bytes)}));
    }
    listed_[drafts_.front().segment] = std::move(listing);
    drafts_.pop_front();
    any = true;
  }
  if (!is_posted_) {
    post_more();
    return any;
  }
  if (unfinished != 0 || !drafts_.empty()) return any;
  report();
  return true;
}

void StateWriter::report() {
  message::Filed filed{.broadcast = std::move(snapshot_->broadcast)};
  auto before = std::exchange(listed_, {});
  for (const auto& [segments, keys] : snapshot_->chains) {
    Chain chain{shard_.worker_id.location, shard_.worker_id.member, keys};
    for (const state::SegmentId segment : segments) {
      // A segment without rows has no file.
      if (auto entry = before.extract(segment))
        chain.files.push_back(listed_.insert(std::move(entry)).position->second);
    }
    if (!chain.files.empty()) filed.chains.push_back(std::move(chain));
  }
  snapshot_.reset();
  shard_.mailbox.send(shard_.layout.launcher(), message::Recovery(std::move(filed)));
}

}  // namespace cleave::worker
