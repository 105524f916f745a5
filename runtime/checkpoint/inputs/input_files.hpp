#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "runtime/checkpoint/data_file.hpp"
#include "runtime/checkpoint/identity/job_identity.hpp"

namespace cleave::checkpoint {

/// Whether the files at this address are there, and start with what was read of them.
bool still_holds(const std::string& address, const std::vector<Prefix>& read);

/// Judges whether a job's input files allow it to go on from a checkpoint. They must still hold what it had read of
/// them. But a live job does without those that are *spent*: read to their end, so that the checkpoint has all that it
/// needs of their rows.
class InputFiles {
 public:
  /// Both must outlive it.
  InputFiles(const plan::Plan& plan, const io::Bindings& bindings) : plan_(plan), bindings_(bindings) {}

  /// For the next attempt, from this checkpoint or else from the start. The `cured` input need only start with what was
  /// read of it. Says what stands in the way, if anything does.
  std::optional<std::string> start_from(const Head* head, const Identity& before, const Identity& now,
                                        const std::string& cured = {});
  [[nodiscard]] bool is_spent(std::size_t input) const { return input < spent_.size() && spent_[input]; }
  /// `now`, but spent inputs are as they were when they were read.
  [[nodiscard]] Identity as_read(const Identity& before, Identity now) const;

  void add_hashed(std::size_t input, const std::vector<io::HashedSpan>& spans) {
    if (std::optional<InputHashes>& files = hashes_.at(input)) files->add(spans);
  }
  /// For each input, the hashes of its files up to its cursor. It may be called from another thread, and throws
  /// io::Stopped if a stop is requested.
  std::vector<std::vector<Prefix>> hash_up_to(const std::vector<std::optional<io::Cursor>>& cursors,
                                              const std::stop_token& stop);

 private:
  void mention_if_changed(std::size_t input, bool differs);

  const plan::Plan& plan_;
  const io::Bindings& bindings_;
  std::vector<std::optional<InputHashes>> hashes_;         ///< Nothing for an input that has a journal or is spent.
  std::vector<std::optional<std::vector<Prefix>>> spent_;  ///< The hashes that each spent input had.
  std::set<std::size_t> mentioned_;
};

}  // namespace cleave::checkpoint
