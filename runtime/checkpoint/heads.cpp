#include "runtime/checkpoint/heads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "runtime/checkpoint/stored.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::checkpoint {
namespace {

/// How much of a checkpoint is read.
enum class Depth : std::uint8_t { Head, OwnFile, StateFiles };

void start_rejects_anew(Head& head, std::size_t outputs, std::size_t sinks) {
  const auto refit = [&](auto& by_sink) {
    if (by_sink.size() != outputs && by_sink.size() != outputs + 1) return;
    by_sink.resize(outputs);
    by_sink.resize(sinks);
  };
  refit(head.lengths);
  refit(head.hashes.outputs);
}

Head read_head(const Folder& folder, const HeadOwner& owner, std::uint64_t number, Depth depth) try {
  const std::string name = Folder::data_name(number);
  DataFileReader reader(folder.files(), name);
  if (depth != Depth::Head) reader.skip_parts();
  Head head = reader.head();
  const std::size_t sinks = owner.outputs + (owner.has_rejects ? 1 : 0);
  if (head.rejects_era != owner.rejects_era) start_rejects_anew(head, owner.outputs, sinks);
  if (head.number != number || head.job != owner.job || !head.fits(owner.inputs, sinks)) {
    throw Damaged(folder.files().place_of(name), "the file belongs to another checkpoint");
  }
  if (depth != Depth::Head) find_state_files(folder, head);
  if (depth == Depth::StateFiles) {
    for (const worker::StateFile& file : head.state_files()) worker::read_state_file(folder.files(), file, {});
  }
  return head;
} catch (const worker::UnreadableState& damage) {
  throw Damaged(damage.place, damage.cause);
}

}  // namespace

Manifest numbers_of(const Heads& heads) {
  Manifest numbers(heads.size());
  std::ranges::transform(heads, numbers.begin(), &Head::number);
  return numbers;
}

std::set<std::string> state_files_of(const Heads& heads) {
  std::set<std::string> names;
  for (const Head& head : heads) {
    for (worker::StateFile& file : head.state_files()) names.insert(std::move(file.name));
  }
  return names;
}

Manifest listed_checkpoints(const Folder& folder) {
  try {
    if (std::optional<Manifest> manifest = folder.read_manifest()) return *manifest;
  } catch (const Damaged& damage) {
    if (folder.data_files().empty()) throw;
    warn(fmt::format("{}; looking for a whole checkpoint without it", damage.reason));
  }
  return folder.data_files();
}

void find_state_files(const Folder& folder, const Head& head) {
  const io::FileStore& files = folder.files();
  std::map<std::string, std::uint64_t> sizes;
  for (io::FileStore::Entry& entry : files.list()) sizes.emplace(std::move(entry.name), entry.bytes);
  for (const worker::StateFile& file : head.state_files()) {
    if (!worker::is_state_file_name(file.name)) refuse_record(files.place_of(Folder::data_name(head.number)));
    if (sizes[file.name] >= file.bytes) continue;
    // A network file system may list what it remembers.
    const std::optional<std::string> last = files.read(file.name, file.bytes - 1, 1);
    if (!last) throw Damaged(files.place_of(file.name), "the file is missing");
    if (last->empty()) throw Damaged(files.place_of(file.name), "the file is cut short");
  }
}

WholeHeads find_whole_heads(const Folder& folder, const HeadOwner& owner, const Manifest& candidates, bool wary) {
  WholeHeads found;
  for (const std::uint64_t number : candidates) {
    if (found.heads.size() == kept_checkpoints) break;
    try {
      // Falling back removes the newer checkpoint, so the older must be known to be whole.
      const Depth depth = wary || !found.damages.empty() ? Depth::StateFiles : Depth::OwnFile;
      found.heads.push_back(read_head(folder, owner, number, found.heads.empty() ? depth : Depth::Head));
    } catch (const Damaged& damage) {
      if (found.heads.empty()) found.damages.push_back(damage);
    }
  }
  return found;
}

}  // namespace cleave::checkpoint
