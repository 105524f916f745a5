#include "runtime/checkpoint/inputs/group_commit.hpp"

#include <algorithm>

#include "runtime/io/system.hpp"

namespace cleave::checkpoint {
namespace {

/// A job that has just had output is likely to have more, so its next syncs start as soon as there are rows. One that
/// seldom has any, as behind a long window, syncs only for that.
constexpr int syncs_after_output = 8;

}  // namespace

GroupCommit::GroupCommit(const std::vector<std::unique_ptr<Journal>>& journals) {
  for (const std::unique_ptr<Journal>& journal : journals) {
    if (journal) journals_.push_back(journal.get());
  }
}

GroupCommit::~GroupCommit() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_one();
}

void GroupCommit::write() {
  Ticket ticket = 0;
  for (Journal* const journal : journals_) ticket += journal->write_out();
  if (ticket == written_) return;
  written_ = ticket;
  if (syncs_ahead_ == 0) return;
  --syncs_ahead_;
  request();
}

void GroupCommit::write_clocks() {
  bool any = false;
  for (Journal* const journal : journals_) any |= journal->keep_clock();
  if (any) write();
}

bool GroupCommit::is_synced(Ticket ticket) {
  syncs_ahead_ = syncs_after_output;
  if (ticket <= synced_) return true;
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (ticket <= synced_) return true;
  awaited_ = awaited_ == 0 ? ticket : std::min(awaited_, ticket);
  const bool is_requested = ticket <= requested_;
  lock.unlock();
  if (!is_requested) request();
  return false;
}

void GroupCommit::request() {
  std::unique_lock lock(mutex_);
  requested_ = written_;
  lock.unlock();
  changed_.notify_one();
  if (!thread_.joinable()) thread_ = io::start_thread([this] { work(); });
}

void GroupCommit::work() {
  for (std::unique_lock lock(mutex_); !failure_;) {
    changed_.wait(lock, [this] { return stopping_ || requested_ > synced_; });
    if (stopping_) return;
    const Ticket ticket = written_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (Journal* const journal : journals_) journal->sync_written();
    } catch (...) {
      // The kernel may have dropped those pages, so no later sync can vouch for them.
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    if (!failure) synced_ = ticket;
    if (!failure && (awaited_ == 0 || awaited_ > ticket)) continue;
    awaited_ = 0;
    lock.unlock();
    relay_.wake();
    lock.lock();
  }
}

}  // namespace cleave::checkpoint
