#include "runtime/spill/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <system_error>

#include "planner/ir/error.hpp"
#include "runtime/io/system.hpp"

namespace cleave::spill {

Extent::~Extent() { store_.release(offset_, size_); }

void Extent::read(char* to) const {
  if (io::read_at(store_.file_, store_.folder_, to, size_, offset_) != size_) io::fail_shortened(store_.folder_);
}

void Store::open() {
  if (file_) return;
  if (folder_.empty()) folder_ = io::temporary_folder();
  file_ = io::Descriptor(::open(folder_.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_ && errno == EOPNOTSUPP) {
    // NFS, for one, has no files without names.
    std::string name = folder_ + "/cleave-XXXXXX";
    file_ = io::Descriptor(::mkostemp(name.data(), O_CLOEXEC));
    if (file_) ::unlink(name.c_str());
  }
  if (!file_) fail();
}

std::shared_ptr<const Extent> Store::write(std::string_view bytes) {
  open();
  const std::uint64_t offset = reserve(bytes.size());
  auto extent = std::make_shared<const Extent>(*this, offset, bytes.size());
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t put = ::pwrite(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (put < 0 && errno != EINTR) fail();
    done += std::max<ssize_t>(put, 0);
  }
  written_bytes_ += bytes.size();
  return extent;
}

void Store::fail() const {
  const int error = errno;
  const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw RunError(fmt::format("{}: error: cannot spill to this folder: {}; give --spill a folder {}", folder_,
                             std::generic_category().message(error),
                             is_full ? "with more room, or raise --memory" : "that can be written"));
}

/// Takes the smallest gap that fits.
std::uint64_t Store::reserve(std::uint64_t size) {
  const std::scoped_lock lock(mutex_);
  const auto fit = by_size_.lower_bound({size, 0});
  if (fit == by_size_.end()) return std::exchange(end_, end_ + size);
  const std::uint64_t offset = fit->second;
  const Gap gap = take_gap(offset);
  if (gap.size > size) add_gap(offset + size, {gap.size - size, gap.is_hole});
  if (!gap.is_hole) unreturned_bytes_ -= std::min(unreturned_bytes_, size);
  return offset;
}

void Store::release(std::uint64_t offset, std::uint64_t size) {
  // Room that is soon used again is cheaper to write over than to give back.
  constexpr std::uint64_t most_unreturned_bytes = std::uint64_t{32} << 20;
  if (size == 0) return;
  const std::scoped_lock lock(mutex_);
  unreturned_bytes_ += size;
  if (gaps_.contains(offset + size)) size += take_gap(offset + size).size;
  if (const auto after = gaps_.lower_bound(offset); after != gaps_.begin()) {
    const auto [start, gap] = *std::prev(after);
    if (start + gap.size == offset) {
      size += take_gap(start).size;
      offset = start;
    }
  }
  add_gap(offset, {size});
  if (unreturned_bytes_ >= std::max(most_unreturned_bytes, end_ / 16)) punch_holes();
}

void Store::add_gap(std::uint64_t offset, Gap gap) {
  gaps_.emplace(offset, gap);
  by_size_.emplace(gap.size, offset);
}

Store::Gap Store::take_gap(std::uint64_t offset) {
  const Gap gap = gaps_.extract(offset).mapped();
  by_size_.erase({gap.size, offset});
  return gap;
}

/// Where the file system cannot do it, the gaps are still used again. A small gap waits until it has grown.
void Store::punch_holes() {
  constexpr std::uint64_t block = 4096;
  constexpr std::uint64_t least_hole = 64 * block;
  unreturned_bytes_ = 0;
  for (auto entry = by_size_.lower_bound({least_hole, 0}); entry != by_size_.end(); ++entry) {
    const auto [size, offset] = *entry;
    if (std::exchange(gaps_.at(offset).is_hole, true)) continue;
    const std::uint64_t first = (offset + block - 1) / block * block;
    ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(first),
                static_cast<off_t>((offset + size) / block * block - first));
  }
}

}  // namespace cleave::spill
