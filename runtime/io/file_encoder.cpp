#include "runtime/io/file_encoder.hpp"

#include <utility>

namespace cleave::io {

std::string FileEncoder::add(const columns::Batch& batch) {
  std::string bytes;
  if (grouped_ == nullptr) {
    std::vector<std::size_t> ends;
    encoder_->encode(batch, bytes, ends);
    return bytes;
  }
  for (GroupRun& run : cutter_.cut(batch)) {
    if (std::exchange(group_, run.group) != run.group) close_group(bytes);
    open_.add(std::move(run.rows));
  }
  return bytes;
}

std::string FileEncoder::finish() {
  std::string bytes;
  close_group(bytes);
  if (!notes_.empty()) bytes += grouped_->index(std::exchange(notes_, {}));
  return bytes;
}

void FileEncoder::close_group(std::string& bytes) {
  if (open_.batches().empty()) return;
  const std::unique_ptr<GroupEncoding> encoding = grouped_->start(open_.take());
  std::optional<EncodedGroup> group;
  while (!group) group = encoding->step();
  bytes += group->bytes;
  notes_ += group->note;
}

}  // namespace cleave::io
