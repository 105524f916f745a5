#include "runtime/io/drafts/unit_writer.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "planner/ir/error.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

class UnitWriter::Queue {
 public:
  explicit Queue(std::unique_ptr<DraftWriter> writer) : writer_(std::move(writer)) {}

  ~Queue() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  void write(std::uint64_t offset, std::string text, std::size_t skipped) {
    if (!thread_.joinable()) {
      written_here_ += text.size();
      if (written_here_ < worth_a_thread) return writer_->write(offset, std::string_view(text).substr(skipped));
      thread_ = start_thread([this] { work(); });
    }
    std::unique_lock lock = lock_when([this] { return queued_bytes_ < full_bytes; });
    queued_bytes_ += text.size();
    writes_.push_back({offset, std::move(text), skipped});
    lock.unlock();
    changed_.notify_all();
  }

  std::vector<Receipt> flush() {
    const auto lock = lock_when([this] { return writes_.empty(); });
    return writer_->flush();
  }

 private:
  static constexpr std::size_t worth_a_thread = std::size_t{512} << 10;
  static constexpr std::size_t full_bytes = std::size_t{12} << 20;

  struct Write {
    std::uint64_t offset = 0;
    std::string text;
    std::size_t skipped = 0;
  };

  std::unique_lock<std::mutex> lock_when(const auto& holds) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return failure_ || holds(); });
    if (failure_) std::rethrow_exception(failure_);
    return lock;
  }

  void work() try {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [this] { return stopping_ || !writes_.empty(); });
      if (stopping_) return;
      const Write& next = writes_.front();
      lock.unlock();
      writer_->write(next.offset, std::string_view(next.text).substr(next.skipped));
      lock.lock();
      queued_bytes_ -= next.text.size();
      writes_.pop_front();
      changed_.notify_all();
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }

  const std::unique_ptr<DraftWriter> writer_;
  std::size_t written_here_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Write> writes_;  ///< The first stays until it is written.
  std::size_t queued_bytes_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;

  std::jthread thread_;  ///< Last, so that it is joined before the rest is destroyed.
};

UnitWriter::UnitWriter(std::unique_ptr<DraftWriter> writer, Units units)
    : units_(units), queue_(std::make_unique<Queue>(std::move(writer))) {}

UnitWriter::~UnitWriter() = default;

void UnitWriter::write(std::uint64_t offset, std::string text, std::size_t skipped) {
  if (skipped == text.size()) return;
  taken_ += text.size() - skipped;
  if (units_.whole) return assemble(offset, std::string_view(text).substr(skipped));
  queue_->write(offset, std::move(text), skipped);
}

void UnitWriter::assemble(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const Units::Unit unit = units_.at(offset);
    const auto [entry, is_new] = assemblies_.try_emplace(unit.begin);
    Assembly& assembly = entry->second;
    if (is_new) assembly.bytes.reserve(assembly.missing = unit.end - unit.begin);
    const std::size_t start = offset - unit.begin;
    const std::string_view part = bytes.substr(0, unit.end - offset);
    ensure(part.size() <= assembly.missing, "no byte of a draft is written twice");
    if (assembly.bytes.size() < start) assembly.bytes.resize(start);
    assembly.bytes.replace(start, part.size(), part);
    assembly.filled.emplace(start, part.size());
    assembly.missing -= part.size();
    if (assembly.missing == 0) queue_->write(unit.begin, std::move(assemblies_.extract(entry).mapped().bytes), 0);
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

std::vector<Fragment> UnitWriter::unfinished() const {
  std::vector<Fragment> fragments;
  for (const auto& [begin, assembly] : assemblies_) {
    for (const auto& [start, size] : assembly.filled) {
      if (fragments.empty() || fragments.back().offset + fragments.back().bytes.size() != begin + start) {
        fragments.push_back({begin + start});
      }
      fragments.back().bytes.append(assembly.bytes, start, size);
    }
  }
  return fragments;
}

void UnitWriter::end(std::uint64_t size) {
  for (auto& [begin, assembly] : std::exchange(assemblies_, {})) {
    ensure(units_.at(begin).end - assembly.missing == size, "only the end of a draft leaves a unit short");
    queue_->write(begin, std::move(assembly.bytes), 0);
  }
}

std::vector<Receipt> UnitWriter::flush() { return queue_->flush(); }

}  // namespace cleave::io
