#include "runtime/io/connectors/tcp/backlog.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

namespace cleave::io {

std::string_view Backlog::front() {
  if (taken_ == head_.size()) refill();
  return std::string_view(head_).substr(taken_);
}

void Backlog::spill() {
  if (!file_) file_ = open_temporary();
  write_at(file_->file, file_->name, tail_, file_end_);
  file_end_ += tail_.size();
  tail_.clear();
}

void Backlog::refill() {
  constexpr std::size_t kept_bytes = std::size_t{16} << 10;
  taken_ = 0;
  head_.clear();
  if (!file_) {
    if (head_.capacity() > kept_bytes) head_.shrink_to_fit();
    if (!tail_.empty()) head_ = std::exchange(tail_, {});
    return;
  }
  head_.resize(std::min<std::uint64_t>(piece_bytes, file_end_ - file_begin_));
  if (read_at(file_->file, file_->name, head_.data(), head_.size(), file_begin_) != head_.size()) {
    fail_shortened(file_->name);
  }
  // A client may lag for ever, and the file must not grow for as long.
  ::fallocate(file_->file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(file_begin_),
              static_cast<off_t>(head_.size()));
  file_begin_ += head_.size();
  if (file_begin_ != file_end_) return;
  file_.reset();
  file_begin_ = file_end_ = 0;
  if (tail_.empty()) tail_.shrink_to_fit();
}

}  // namespace cleave::io
