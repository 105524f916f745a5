#include "runtime/io/connectors/file/growing_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/connectors/file/locks.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/crc.hpp"

namespace cleave::io {
namespace {

struct stat status_of_output(const Descriptor& file, const std::string& name) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail_system(name, "write");
  return status;
}

class GrowingOutlet final : public Outlet {
 public:
  explicit GrowingOutlet(const SinkRequest& request) : file_(std::in_place, request, nullptr) {}

  void write(std::string_view rows, const Event& /*stop*/) override {
    rows.empty() ? file_.value().end() : file_.value().write(std::string(rows));
  }

  void finish(const Event& /*stop*/) override {
    file_.value().sync();
    file_.reset();
  }

 private:
  std::optional<GrowingFile> file_;
};

}  // namespace

GrowingFile::GrowingFile(const SinkRequest& request, std::function<void(Generation)> before_start)
    : path_(target_of(request)),
      framing_(framing_of(request)),
      frame_(framing_),
      before_start_(std::move(before_start)) {
  open();
}

/// Every write goes to the file's end, whatever offset it names, so none leaves a hole, whenever the file is truncated.
void GrowingFile::open() {
  auto file = std::make_shared<const Descriptor>(open_live_file(path_, O_RDWR | O_APPEND));
  const struct stat status = status_of_output(*file, path_);
  inode_ = {status.st_dev, status.st_ino};
  if (const auto target = replaced_file(path_); target && before_start_) sync_to_disk(target->parent_path());
  const std::lock_guard lock(mutex_);
  file_ = std::move(file);
}

void GrowingFile::follow() {
  struct stat status{};
  const bool is_there = ::stat(path_.c_str(), &status) == 0;
  if (!is_there && errno != ENOENT) fail_system(path_, "write");
  if (!is_there || inode_ != decltype(inode_)(status.st_dev, status.st_ino)) {
    if (!is_there || (S_ISREG(status.st_mode) && status.st_size == 0)) {
      if (size_ != 0 && !frame_.ending().empty()) append(frame_.ending());
      sync();
      open();
      return begin_generation();
    }
    if (!std::exchange(warned_of_stranger_, true)) {
      warn(path_ +
           ": a file that the job did not write has taken the place of its own, so it goes on in the old one; "
           "move this file away");
    }
    status = status_of_output(*file_, path_);
  }
  if (size_ == 0 || std::cmp_equal(status.st_size, size_)) return;
  status.st_size == 0 ? begin_generation() : take_as_left(status.st_size);
}

void GrowingFile::begin_generation() {
  size_ = crc_ = 0;
  replaces_ = warned_of_stranger_ = false;
  frame_ = Frame(framing_);
}

/// Another process has cut the file to this size, or added to it. The next row must start a line.
void GrowingFile::take_as_left(std::uint64_t size) {
  char last = '\n';
  if (is_plain()) read_at(*file_, path_, &last, 1, size - 1);
  if (last != '\n') write_at(*file_, path_, "\n", size++);
  size_ = size;
  if (!before_start_) return;
  crc_ = crc_of_start(*file_, path_, size);
  before_start_({length_, size_, crc_});
}

bool GrowingFile::cut_back(std::uint64_t length, std::uint64_t size, std::optional<std::uint32_t> crc, bool is_held) {
  if (std::cmp_less(status_of_output(*file_, path_).st_size, size)) return false;
  const bool is_known = crc && is_held && size <= size_;
  const std::uint32_t found = is_known ? *crc : crc_of_start(*file_, path_, size);
  if (crc && crc != found) return false;
  resize_file(*file_, path_, size);
  length_ = length;
  size_ = size;
  crc_ = found;
  frame_.go_on_from({.bytes = size});
  return true;
}

std::optional<GrowingFile::Generation> GrowingFile::exact_end() const {
  if (size_ == 0 || is_torn_) return {};
  return Generation{length_, size_, crc_};
}

bool GrowingFile::goes_on_after(const Generation& end) const {
  return std::cmp_greater(status_of_output(*file_, path_).st_size, end.kept) &&
         crc_of_start(*file_, path_, end.kept) == end.kept_crc;
}

void GrowingFile::keep_all(std::uint64_t length) {
  length_ = length;
  take_as_left(status_of_output(*file_, path_).st_size);
  frame_.go_on_from({.bytes = size_});
}

void GrowingFile::start_anew(std::uint64_t length) {
  if (size_ != 0 || length != 0) resize_file(*file_, path_, 0);
  begin_generation();
  length_ = length;
  replaces_ = true;
}

void GrowingFile::write(std::string rows) {
  if (rows.empty()) return;
  for (follow(); !append(frame_.around(rows));) start_anew(length_);
}

void GrowingFile::end() {
  follow();
  if (size_ == 0 && length_ != 0) return;
  if (size_ != 0 && frame_.ending().empty()) return;
  if (!append(frame_.ending())) start_anew(length_);
}

std::string GrowingFile::read_start(std::size_t bytes) const {
  std::string start(bytes, '\0');
  start.resize(read_at(*file_, path_, start.data(), bytes, 0));
  return start;
}

bool GrowingFile::is_plain() const { return framing_.separator.empty() && codec_of(path_) == nullptr; }

void GrowingFile::sync() const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Descriptor> file = file_;
  lock.unlock();
  sync_to_disk(*file, path_);
}

bool GrowingFile::append(std::string text) {
  if (const Codec* const codec = codec_of(path_)) text = pack_member(*codec, std::move(text));
  if (size_ == 0) {
    if (before_start_) before_start_({.base = length_, .opening = text});
    if (replaces_) resize_file(*file_, path_, 0);
  }
  is_torn_ = true;
  write_at(*file_, path_, text, size_);
  is_torn_ = false;
  if (size_ != 0 && std::cmp_equal(status_of_output(*file_, path_).st_size, text.size())) return false;
  size_ += text.size();
  length_ += text.size();
  if (before_start_) crc_ = crc_of(text, crc_);
  return true;
}

std::uint32_t crc_of_start(const Descriptor& file, const std::string& name, std::uint64_t bytes) {
  std::uint32_t crc = 0;
  read_pieces(file, name, 0, bytes, [&](std::string_view piece) { crc = crc_of(piece, crc); });
  return crc;
}

std::unique_ptr<Outlet> open_growing_outlet(const SinkRequest& request) {
  return std::make_unique<GrowingOutlet>(request);
}

}  // namespace cleave::io
