#include "runtime/io/connectors/https/stored_files.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/io/split_queue.hpp"

namespace cleave::io::http {
namespace {

/// In order, and joined where the bytes between them cost less than a request would.
std::vector<ByteRange> coalesce(std::vector<ByteRange> ranges) {
  constexpr std::uint64_t widest_gap = std::uint64_t{128} << 10;
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  std::vector<ByteRange> joined;
  for (const ByteRange& range : ranges) {
    if (joined.empty() || range.begin > joined.back().end + widest_gap) joined.push_back(range);
    joined.back().end = std::max(joined.back().end, range.end);
  }
  return joined;
}

/// Every answer is checked to be of the version, so whatever was read is unchanged.
class FileOfVersion : public StoredFile {
 public:
  FileOfVersion(Request request, Version version) : request_(std::move(request)), version_(std::move(version)) {}

  void require_unchanged() const final {}

 protected:
  [[nodiscard]] std::size_t fetch(std::span<char> to, std::uint64_t offset, const Event& stop) const {
    Download download(request_, version_, offset, offset + to.size(), &stop);
    std::size_t filled = 0;
    while (const std::size_t got = download.read(to.subspan(filled)).value_or(0)) filled += got;
    return filled;
  }

  Request request_;
  Version version_;
};

class RangedFile final : public FileOfVersion {
 public:
  using FileOfVersion::FileOfVersion;
  RangedFile(const RangedFile&) = delete;
  RangedFile& operator=(const RangedFile&) = delete;
  ~RangedFile() override { stop_.raise(); }

  void expect(const std::vector<ByteRange>& ranges) override {
    constexpr std::size_t most_threads = 4;
    for (const ByteRange& range : coalesce(ranges)) {
      Part& part = parts_.emplace_back(range.begin, std::string(range.end - range.begin, '\0'));
      part.fetching = std::packaged_task<std::size_t()>([this, &part] { return fetch(part.bytes, part.begin, stop_); });
      part.fetched = part.fetching.get_future();
    }
    while (threads_.size() < std::min(parts_.size(), most_threads)) {
      threads_.push_back(start_thread([this] {
        for (std::size_t part = next_part_++; part < parts_.size(); part = next_part_++) parts_[part].fetching();
      }));
    }
  }

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    const std::size_t copied = copy_expected(to, size, offset);
    return copied + fetch({to + copied, size - copied}, offset + copied, stop_);
  }

 private:
  struct Part {
    Part(std::uint64_t begin, std::string bytes) : begin(begin), bytes(std::move(bytes)) {}

    std::uint64_t begin;
    std::string bytes;
    std::packaged_task<std::size_t()> fetching;
    std::shared_future<std::size_t> fetched;
  };

  std::size_t copy_expected(char* to, std::size_t size, std::uint64_t offset) const {
    const auto after = std::ranges::upper_bound(parts_, offset, {}, &Part::begin);
    if (after == parts_.begin()) return 0;
    const Part& part = *std::prev(after);
    const std::string_view fetched(part.bytes.data(), part.fetched.get());
    return offset - part.begin < fetched.size() ? fetched.copy(to, size, offset - part.begin) : 0;
  }

  const Event stop_;
  std::deque<Part> parts_;
  std::atomic<std::size_t> next_part_ = 0;
  std::vector<std::jthread> threads_;  ///< Last, so that they are joined before the rest is destroyed.
};

class ProbedFile final : public FileOfVersion {
 public:
  ProbedFile(Request request, Version version, const Event& stop)
      : FileOfVersion(std::move(request), std::move(version)),
        stop_(stop),
        tail_(version_.size > usual_split_bytes ? version_.size : std::nullopt) {}

  std::size_t read(char* to, std::size_t size, std::uint64_t offset) const override {
    if (!copy_ && offset + size == tail_) {
      tail_ = offset;
      return fetch({to, size}, offset, stop_);
    }
    if (!copy_) copy_ = fetch_all();
    return read_at(copy_->file, copy_->name, to, size, offset);
  }

 private:
  [[nodiscard]] Temporary fetch_all() const {
    Temporary copy = open_temporary();
    Download download(request_, version_, 0, {}, &stop_);
    std::string piece(usual_split_bytes, '\0');
    for (std::uint64_t at = 0;;) {
      const std::size_t got = download.read(piece).value_or(0);
      if (got == 0) return copy;
      write_at(copy.file, copy.name, {piece.data(), got}, at);
      at += got;
    }
  }

  const Event& stop_;
  mutable std::optional<std::uint64_t> tail_;  ///< Where what was read from the end starts. Nothing for a small file.
  mutable std::optional<Temporary> copy_;
};

}  // namespace

std::unique_ptr<StoredFile> open_for_ranges(Request request, Version version) {
  return std::make_unique<RangedFile>(std::move(request), std::move(version));
}

std::unique_ptr<StoredFile> open_for_probing(Request request, Version version, const Event& stop) {
  return std::make_unique<ProbedFile>(std::move(request), std::move(version), stop);
}

}  // namespace cleave::io::http
