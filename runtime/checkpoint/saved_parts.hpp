#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "runtime/checkpoint/data_file.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::checkpoint {

/// Reads all the parts of a checkpoint in one process, a file at a time. Each call throws Damaged if a file is not
/// whole.
class SavedParts {
 public:
  /// `plan` is that of the job file. All three must outlive it.
  SavedParts(const io::FileStore& files, const Head& head, const plan::Plan& plan)
      : files_(files), head_(head), plan_(plan) {}

  /// With the size of each part. Some may have only rows that later ones have replaced.
  void visit_headings(const std::function<void(const worker::PartHeading&, std::size_t bytes)>& visit) const;
  /// The rows that count, in the order in which a worker would restore them. No batch is empty.
  void visit_rows(const std::function<void(const worker::Label&, columns::Batch)>& visit) const;

 private:
  void visit_parts(const std::function<void(const worker::PartHeading&, worker::RestoredPart)>& visit) const;

  const io::FileStore& files_;
  const Head& head_;
  const plan::Plan& plan_;
};

/// Calls `read` with the head of each of the job's candidates in turn, until one is not Damaged, and gives that. It
/// warns of those that were. If none is whole, it throws for candidates that are `committed`.
std::optional<Head> read_newest_whole(const io::FileStore& files, const JobFile& job, const Manifest& candidates,
                                      bool committed, const std::function<void(const Head&)>& read);

}  // namespace cleave::checkpoint
