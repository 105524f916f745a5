#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/deploy/hosts.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::launch {

/// A failure that a test injects into its own run.
struct Fault {
  enum class Kind : std::uint8_t { Kill, Freeze, Cut };

  Kind kind = Kind::Kill;
  std::string target;                   ///< The name of a location, or else of a host.
  std::optional<std::size_t> member{};  ///< Of that location.
  /// It strikes once so many input rows have been read: at once, if they have been. A job that has no input counts the
  /// rows of its ranges.
  std::uint64_t rows = 0;
  std::size_t shard = 0;  ///< Of that member, which must have it. A fault's text cannot name one.

  /// `KIND:TARGET@ROWS`, as in `kill:replicas[1]@5000`. Without `@ROWS` it is `@0`. Throws a ProgramError.
  static Fault parse(std::string_view text);
  /// What `parse` takes.
  [[nodiscard]] std::string text() const;
  bool operator==(const Fault&) const = default;
};

/// What a fault strikes: a host, or else a shard of a member.
struct Victim {
  std::optional<std::size_t> host{};
  std::size_t location = 0;
  std::size_t member = 0;
};

/// `hosts` is empty if the job has none. Throws a ProgramError if the job has no such target.
Victim find_victim(const Fault& fault, const std::vector<plan::Location>& locations,
                   const std::vector<deploy::Host>& hosts);

}  // namespace cleave::launch
