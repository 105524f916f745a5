#include "runtime/io/growing_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "planner/graph/error.hpp"
#include "runtime/io/outlet.hpp"

namespace cleave::io {

GrowingFile::GrowingFile(const SinkRequest& request)
    : path_(place_of(request)),
      frame_(request),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, DEFFILEMODE)) {
  if (!file_) fail_system(path_, "write");
  if (const auto target = replaced_file(path_)) sync_to_disk(target->parent_path());
}

void GrowingFile::cut_back(std::uint64_t size) {
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) fail_system(path_, "write");
  if (std::cmp_less(status.st_size, size)) {
    throw RunError(fmt::format(
        "{}: error: the file has {} bytes, but had {} at the checkpoint; put it back, or start the job anew", path_,
        status.st_size, size));
  }
  if (::ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail_system(path_, "write");
  size_ = size;
  frame_.go_on_from({.bytes = size});
}

void GrowingFile::write(std::string rows) {
  if (!rows.empty()) append(frame_.around(std::move(rows)));
}

void GrowingFile::end() { append(frame_.ending()); }

void GrowingFile::sync() const { sync_to_disk(file_, path_); }

void GrowingFile::append(std::string text) {
  if (is_gzip(path_)) text = gzip_member(std::move(text));
  write_at(file_, path_, text, size_);
  size_ += text.size();
}

}  // namespace cleave::io
