#include "runtime/io/source.hpp"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "planner/graph/error.hpp"
#include "runtime/io/byte_stream.hpp"
#include "runtime/io/cutter.hpp"
#include "runtime/io/layout.hpp"

namespace cleave::io {
namespace {

/// In name order. A file whose name looks like a glob stands for itself.
std::vector<std::string> files_at(const std::string& place) {
  if (inherited_descriptor(place, STDIN_FILENO) || ::access(place.c_str(), F_OK) == 0) return {place};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&::globfree)> release(&found, ::globfree);
  if (::glob(place.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &found) != 0) return {};
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(files, [](const std::string& file) { return file.ends_with('/'); });
  std::ranges::sort(files);
  return files;
}

struct Survey {
  std::uint64_t bytes = 0;
  bool packed = false;
};

/// Nothing unless the address names regular files alone.
std::optional<Survey> survey(const std::string& address) try {
  const std::vector<std::string> files = files_at(Address(address).place());
  if (files.empty()) return {};
  Survey all;
  for (const std::string& file : files) {
    struct stat status{};
    if (inherited_descriptor(file, STDIN_FILENO) || ::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      return {};
    }
    all.bytes += status.st_size;
    all.packed = all.packed || is_gzip(file);
  }
  return all;
} catch (const ProgramError&) {
  return {};
}

/// Cuts its files in a thread of its own, a little ahead of the reader.
class QueuedSource final : public Source {
 public:
  QueuedSource(Reading reading, std::vector<std::string> files, bool skips_bad_rows, Wake wake)
      : reading_(std::move(reading)),
        files_(std::move(files)),
        skips_bad_rows_(skips_bad_rows),
        wake_(std::move(wake)),
        thread_(start_thread([this] { work(); })) {}

  ~QueuedSource() override {
    stop_.raise();
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    room_.notify_one();
  }

  std::optional<Block> next() override {
    const std::lock_guard lock(mutex_);
    if (blocks_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return {};
    }
    Block block = std::move(blocks_.front());
    blocks_.pop_front();
    weight_ -= weigh(block);
    if (weight_ <= most_weight / 2) room_.notify_one();
    return block;
  }

  [[nodiscard]] bool ended() const override {
    const std::lock_guard lock(mutex_);
    return finished_ && blocks_.empty() && !failure_;
  }

  [[nodiscard]] bool skips_bad_rows() const override { return skips_bad_rows_; }

 private:
  static constexpr std::size_t most_weight = std::size_t{4} << 20;
  static std::size_t weigh(const Block& block) { return block.bytes.size() + most_weight / 256; }

  void work() {
    std::exception_ptr failure;
    try {
      for (const std::string& file : files_) {
        cut_into_blocks(reading_, file, stop_, [this](Block block) { push(std::move(block)); });
      }
    } catch (const Stopped&) {
      return;
    } catch (...) {
      failure = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    finished_ = true;
    failure_ = failure;
    lock.unlock();
    if (wake_) wake_();
  }

  void push(Block block) {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [this] { return stopping_ || weight_ < most_weight; });
    if (stopping_) throw Stopped();
    const bool awaited = blocks_.empty();
    weight_ += weigh(block);
    blocks_.push_back(std::move(block));
    lock.unlock();
    if (awaited && wake_) wake_();
  }

  const Reading reading_;
  const std::vector<std::string> files_;
  const bool skips_bad_rows_;
  const Wake wake_;
  const Event stop_;

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Block> blocks_;
  std::size_t weight_ = 0;
  bool finished_ = false;
  bool stopping_ = false;
  std::exception_ptr failure_;

  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Source> open_source(const std::string& address, const std::vector<graph::Field>& fields,
                                    std::optional<std::size_t> rows, Wake wake) {
  Reading reading{Address(address), fields, rows};
  const std::string& place = reading.address.place();
  std::vector<std::string> files = files_at(place);
  const bool skips_bad_rows = layout_of(reading.address, place, fields).skip_bad_rows;
  if (const auto encoding = foreign_encoding(reading.address); encoding && !is_known_encoding(*encoding)) {
    reading.address.refuse("no encoding is named `" + *encoding + "`; `iconv -l` lists them");
  }
  if (files.empty()) {
    if (place.find_first_of("*?[") != std::string::npos) throw RunError(place + ": error: no file matches");
    files.push_back(place);
  }
  for (const std::string& file : files) {
    layout_of(reading.address, file, fields);
    if (!inherited_descriptor(file, STDIN_FILENO) && ::access(file.c_str(), R_OK) != 0) fail_system(file, "read");
  }
  return std::make_unique<QueuedSource>(std::move(reading), std::move(files), skips_bad_rows, std::move(wake));
}

std::optional<std::uint64_t> source_bytes(const std::string& address) {
  const auto files = survey(address);
  if (!files || files->packed) return {};
  return files->bytes;
}

bool is_repeatable(const std::string& address) { return survey(address).has_value(); }

}  // namespace cleave::io
