#include "runtime/io/partitions/held_runs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

/// Runs are joined into chunks of at most this size, unless one alone is larger.
constexpr std::size_t held_chunk_bytes = std::size_t{256} << 10;

}  // namespace

bool HeldRuns::add(PartitionRun run) {
  auto known = by_path_.find(run.path);
  const bool is_first = known == by_path_.end();
  if (is_first) {
    File& file = files_.emplace(run.period, File{std::string(run.path)})->second;
    known = by_path_.emplace(file.path, &file).first;
  }
  std::vector<std::string>& chunks = known->second->chunks;
  if (chunks.empty()) {
    chunks.emplace_back();
  } else if (chunks.back().size() + run.rows.size() > held_chunk_bytes) {
    chunks.emplace_back().reserve(held_chunk_bytes);
  }
  chunks.back() += run.rows;
  held_bytes_ += run.rows.size();
  if (held_bytes_ > budget_) spill();
  return is_first;
}

void HeldRuns::spill() {
  if (!spill_) spill_ = open_spill_();
  if (std::ranges::all_of(files_, [](const auto& entry) { return entry.second.spilled.empty(); })) spilled_bytes_ = 0;
  for (auto& [period, file] : files_) {
    for (const std::string& chunk : std::exchange(file.chunks, {})) {
      write_at(spill_->file, spill_->name, chunk, spilled_bytes_);
      file.spilled.push_back({spilled_bytes_, chunk.size()});
      spilled_bytes_ += chunk.size();
    }
  }
  held_bytes_ = 0;
}

std::vector<HeldRuns::File> HeldRuns::take_before(std::int64_t period) {
  const auto end = period == std::numeric_limits<std::int64_t>::max() ? files_.end() : files_.lower_bound(period);
  std::vector<File> taken;
  for (auto entry = files_.begin(); entry != end; entry = files_.erase(entry)) {
    by_path_.erase(entry->second.path);
    for (const std::string& chunk : entry->second.chunks) held_bytes_ -= chunk.size();
    taken.push_back(std::move(entry->second));
  }
  return taken;
}

void HeldRuns::release(File& file, const std::function<void(std::string)>& take) const {
  for (const auto [offset, size] : std::exchange(file.spilled, {})) {
    std::string chunk(size, '\0');
    const std::size_t read = read_at(spill_->file, spill_->name, chunk.data(), size, offset);
    ensure(read == size, "a file without a name keeps its bytes");
    // The rows of other files may lie beyond these for as long as a live job runs.
    ::fallocate(spill_->file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                static_cast<off_t>(size));
    take(std::move(chunk));
  }
  for (std::string& chunk : std::exchange(file.chunks, {})) take(std::move(chunk));
}

}  // namespace cleave::io
