#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/identity/job_identity.hpp"
#include "runtime/checkpoint/store_folder.hpp"

namespace cleave::checkpoint {

/// The options under which the splits of a journal came, where the job no longer has them. Each number is a position in
/// the journal, and speaks for the splits that end at or before it.
struct ReplayRules {
  /// Stands for the journal's end, until that is known.
  static constexpr std::uint64_t all = std::numeric_limits<std::uint64_t>::max();

  std::string input{};
  std::uint64_t skips_bad_until = 0;
  std::uint64_t skips_late_until = 0;
  std::uint64_t skips_failures_until = 0;
  /// The splits that end in this range, from the one that stopped the job, are read with today's `null=` and its like.
  std::uint64_t cured_from = 0;
  std::uint64_t cured_until = 0;
  std::optional<bool> began_skipping_bad{};  ///< A Tally counts each split as if it still had that option.
  void serialize(auto& archive) {
    archive(tagged("input", input), tagged("skips_bad_until", skips_bad_until),
            tagged("skips_late_until", skips_late_until), tagged("skips_failures_until", skips_failures_until),
            tagged("cured_from", cured_from), tagged("cured_until", cured_until),
            tagged("began_skipping_bad", began_skipping_bad));
  }

  /// Makes the rules speak for no split that comes after the journal's present end.
  void close_at(std::uint64_t end);
};

/// What has changed about a job since its job file was written, which checkpoints tie to its bytes.
struct LastRun {
  /// A row that its input could not give, or that was late.
  struct Stop {
    std::string input{};
    std::uint64_t position = 0;  ///< In a journal, the end of its split.
    void serialize(auto& archive) { archive(tagged("input", input), tagged("position", position)); }
  };
  std::uint64_t job = 0;  ///< The checksum of the job file whose identity this one replaces.
  Identity identity{};
  std::vector<ReplayRules> journals{};
  std::uint64_t rejects_era = 0;  ///< How often `--rejects` has come, gone or changed its kind.
  std::optional<Stop> stop{};
  void serialize(auto& archive) {
    archive(tagged("job", job), tagged("identity", identity), tagged("journals", journals),
            tagged("rejects_era", rejects_era), tagged("stop", stop));
  }

  /// An empty one if the folder has none. Throws Damaged.
  static LastRun read(const Folder& folder);
  void write(const Folder& folder) const;

  ReplayRules& rules_of(const std::string& input);
  /// For a job that is resumed with `now`: what its journals hold keeps the verdicts that it had under `identity`.
  void keep_verdicts(const Identity& now);
};

}  // namespace cleave::checkpoint
