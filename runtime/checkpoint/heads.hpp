#pragma once

// Which of a folder's checkpoints are whole.

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "runtime/checkpoint/data_file.hpp"
#include "runtime/checkpoint/store_folder.hpp"

namespace cleave::checkpoint {

/// The newest checkpoint, and one to fall back on.
inline constexpr std::size_t kept_checkpoints = 2;

/// The heads of a job's checkpoints, newest first.
using Heads = std::vector<Head>;

Manifest numbers_of(const Heads& heads);
std::set<std::string> state_files_of(const Heads& heads);

/// Those of the manifest, or else every data file. One of those is ended only when all that it depends on is synced.
Manifest listed_checkpoints(const Folder& folder);

/// Throws Damaged unless each state file that the head lists is there, with its size.
void find_state_files(const Folder& folder, const Head& head);

/// What a head must agree with, to be one of a job's.
struct HeadOwner {
  std::uint64_t job = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  bool has_rejects = false;
  std::uint64_t rejects_era = 0;
};

struct WholeHeads {
  Heads heads;                   ///< Of the newest candidate that is whole, and the one before it.
  std::vector<Damaged> damages;  ///< Of the candidates that are newer.
};

/// Workers compare the checksums of the state files that they read, so this reads those only if it is `wary`, or has
/// to fall back.
WholeHeads find_whole_heads(const Folder& folder, const HeadOwner& owner, const Manifest& candidates, bool wary);

}  // namespace cleave::checkpoint
