#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/checkpoint/data_file.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/checkpoint/metadata.hpp"
#include "runtime/checkpoint/upgrade/takeover.hpp"

namespace cleave::checkpoint::upgrade {

/// A program, as it is bound to its sources and sinks.
struct Program {
  const plan::Plan& plan;
  const Identity& identity;
};

/// Decides which inputs and outputs of a new program go on from those of the old. It goes by their names.
class Endpoints {
 public:
  /// `head` is null if the job has no checkpoint. All but the outline must outlive it.
  Endpoints(const Folder& folder, const JobFile& job, Program before, Program after, const io::Bindings& bindings,
            const Head* head);

  [[nodiscard]] const std::vector<Obstacle>& obstacles() const { return obstacles_; }
  /// With the numbers of the old files for all that goes on, and unused ones for the rest.
  [[nodiscard]] const Outline& outline() const { return outline_; }
  [[nodiscard]] const std::vector<Files>& files() const { return files_; }
  /// For each new input and each new output, the old one that it goes on from.
  [[nodiscard]] const std::vector<std::optional<std::size_t>>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<std::optional<std::size_t>>& outputs() const { return outputs_; }

  /// The old mark of a new input, made such that its watermark stays where it is.
  [[nodiscard]] InputMark adapt(std::size_t input, InputMark mark) const;

 private:
  void match_input(std::size_t input);
  [[nodiscard]] Files look_at_files(std::size_t input) const;
  /// The layouts of the splits that an old input's journal has after the checkpoint.
  [[nodiscard]] std::set<std::string> unread_layouts(std::size_t old) const;
  [[nodiscard]] bool keeps_watermarked_field(std::size_t input) const;
  void match_output(std::size_t output);
  [[nodiscard]] bool may_append(std::size_t old, std::size_t output) const;
  void note_leftovers();

  const Folder& folder_;
  const JobFile& job_;
  Program before_;
  Program after_;
  const io::Bindings& bindings_;
  const Head* head_;

  Outline outline_;
  std::vector<Files> files_;
  std::vector<std::optional<std::size_t>> inputs_;
  std::vector<std::optional<std::size_t>> outputs_;
  std::vector<Obstacle> obstacles_;
};

}  // namespace cleave::checkpoint::upgrade
