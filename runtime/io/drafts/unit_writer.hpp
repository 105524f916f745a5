#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "planner/ir/tagged.hpp"
#include "runtime/io/drafts/draft.hpp"

namespace cleave::io {

/// Some bytes of a draft.
struct Fragment {
  std::uint64_t offset = 0;
  std::string bytes{};
  bool operator==(const Fragment&) const = default;
  void serialize(auto& archive) { archive(tagged("offset", offset), tagged("bytes", bytes)); }
};

/// Writes the units of a draft that one process owns, from fragments that come in any order. Once there is much to
/// write it does so in a thread of its own, and a call waits only if that is far behind. Any call may throw the
/// RunError of an earlier write.
class UnitWriter {
 public:
  UnitWriter(std::unique_ptr<DraftWriter> writer, Units units);
  ~UnitWriter();

  /// Writes the text, but for its first `skipped` bytes, at the offset.
  void write(std::uint64_t offset, std::string text, std::size_t skipped = 0);
  /// The bytes that it has been given.
  [[nodiscard]] std::uint64_t taken() const { return taken_; }
  /// What it cannot write yet, since the rest of a whole unit is missing.
  [[nodiscard]] std::vector<Fragment> unfinished() const;
  /// It has been given all its bytes of a draft of this size, so it writes the last unit if it has that.
  void end(std::uint64_t size);
  /// As for a DraftWriter.
  std::vector<Receipt> flush();

 private:
  class Queue;

  /// A whole unit that is being put together.
  struct Assembly {
    std::string bytes{};
    std::map<std::size_t, std::size_t> filled{};  ///< The sizes of its fragments, by where they start.
    std::size_t missing = 0;
  };

  void assemble(std::uint64_t offset, std::string_view bytes);

  Units units_;
  std::uint64_t taken_ = 0;
  std::map<std::uint64_t, Assembly> assemblies_;  ///< By offset.
  std::unique_ptr<Queue> queue_;
};

}  // namespace cleave::io
