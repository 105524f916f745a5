#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/last_run.hpp"
#include "runtime/checkpoint/upgrade/endpoints.hpp"

namespace cleave::checkpoint::upgrade {

/// Makes the folder of a live job into one that another program resumes as its own.
class Switchover {
 public:
  /// Reads the newest of the `candidates` that is whole, and decides what becomes of it. It changes nothing. Throws
  /// Damaged if they are `committed` and none is whole. The arguments must outlive it.
  Switchover(const Folder& folder, const JobFile& job, const LastRun& last_run, const Manifest& candidates,
             bool committed, Program after, const io::Bindings& bindings);
  Switchover(const Switchover&) = delete;

  /// Lines that each start with a line break, unless nothing stands in the way, or only what it `drops`.
  [[nodiscard]] std::optional<std::string> refusal(bool drops) const;

  /// The new program's facts. An input that goes on has its old ones, which a resume then compares as it always does.
  [[nodiscard]] const Identity& identity() const { return identity_; }
  /// What the new program goes on from, but for its state. Null if there is no checkpoint.
  [[nodiscard]] const Head* head() const { return head_ ? &*head_ : nullptr; }

  /// Until the job file is replaced, the folder is the old program's. From then on it is the new one's.
  void commit();

 private:
  std::optional<Head> read_checkpoint(const Manifest& candidates, bool committed);
  [[nodiscard]] CheckpointMetadata old_metadata() const;
  [[nodiscard]] Watermarks watermarks() const;
  [[nodiscard]] Takeover::Programs programs() const;
  [[nodiscard]] std::optional<std::size_t> continued_input(std::size_t input) const;
  void choose_facts();
  void convert_head();
  void convert_marks(std::vector<InputMark>& marks);
  [[nodiscard]] std::vector<Obstacle> obstacles() const;
  void remove_unlisted(const Outline& unwanted, const Outline& wanted) const;

  const Folder& folder_;
  const JobFile& job_;
  const LastRun& last_run_;
  Program after_;
  const io::Bindings& bindings_;
  plan::Plan before_;
  Takeover::Tables tables_;
  std::optional<Head> old_head_;
  Endpoints endpoints_;
  Watermarks watermarks_;
  Takeover takeover_;
  Identity identity_;
  std::optional<Head> head_;
  std::vector<std::string> standstills_;  ///< A sentence for each input whose watermark is ahead of its rows.
};

}  // namespace cleave::checkpoint::upgrade
