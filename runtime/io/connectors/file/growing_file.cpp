#include "runtime/io/connectors/file/growing_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zlib.h>

#include "planner/ir/error.hpp"
#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/connectors/file/locks.hpp"
#include "runtime/io/connectors/file/outlets.hpp"

namespace cleave::io {

GrowingFile::GrowingFile(const SinkRequest& request, std::function<void(std::string_view)> before_start)
    : path_(target_of(request)),
      frame_(framing_of(request)),
      file_(open_live_file(path_, O_RDWR)),
      before_start_(std::move(before_start)) {
  if (const auto target = replaced_file(path_)) sync_to_disk(target->parent_path());
}

void GrowingFile::cut_back(std::uint64_t size, std::optional<std::uint32_t> crc) {
  const auto refuse = [&](const std::string& fault) {
    throw RunError(fmt::format("{}: error: {} at the checkpoint; put it back, or start the job anew", path_, fault));
  };
  struct stat status{};
  if (::fstat(file_.get(), &status) != 0) fail_system(path_, "write");
  if (std::cmp_less(status.st_size, size)) {
    refuse(fmt::format("the file has {} bytes, but had {}", status.st_size, size));
  }
  // What this process has held since it wrote or checked it is not read again.
  if (crc && size <= size_) {
    crc_ = *crc;
  } else {
    crc_ = 0;
    read_pieces(file_, path_, 0, size, [this](std::string_view piece) { add_to_crc(piece); });
    if (crc && crc != crc_) refuse("the file does not start with what the job had written");
  }
  if (size != 0 || size_ != 0) resize_file(file_, path_, size);
  size_ = size;
  frame_.go_on_from({.bytes = size});
}

void GrowingFile::write(std::string rows) {
  if (!rows.empty()) append(frame_.around(std::move(rows)));
}

void GrowingFile::end() { append(frame_.ending()); }

std::string GrowingFile::read_start(std::size_t bytes) const {
  std::string start(bytes, '\0');
  start.resize(read_at(file_, path_, start.data(), bytes, 0));
  return start;
}

void GrowingFile::sync() const { sync_to_disk(file_, path_); }

void GrowingFile::append(std::string text) {
  if (const Codec* const codec = codec_of(path_)) text = pack_member(*codec, std::move(text));
  if (size_ == 0) {
    before_start_(text);
    resize_file(file_, path_, 0);
  }
  write_at(file_, path_, text, size_);
  size_ += text.size();
  add_to_crc(text);
}

void GrowingFile::add_to_crc(std::string_view bytes) {
  crc_ = static_cast<std::uint32_t>(crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace cleave::io
