#include "runtime/io/partitions/held_runs.hpp"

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
    File& file = files_.emplace_back(File{std::string(run.path)});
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
  for (File& file : files_) {
    for (const std::string& chunk : std::exchange(file.chunks, {})) {
      write_at(spill_->file, spill_->name, chunk, spilled_bytes_);
      file.spilled.push_back({spilled_bytes_, chunk.size()});
      spilled_bytes_ += chunk.size();
    }
  }
  held_bytes_ = 0;
}

void HeldRuns::release(std::size_t file, const std::function<void(std::string)>& take) {
  for (const auto [offset, size] : std::exchange(files_[file].spilled, {})) {
    std::string chunk(size, '\0');
    const std::size_t read = read_at(spill_->file, spill_->name, chunk.data(), size, offset);
    ensure(read == size, "a file without a name keeps its bytes");
    take(std::move(chunk));
  }
  for (std::string& chunk : std::exchange(files_[file].chunks, {})) take(std::move(chunk));
}

}  // namespace cleave::io
