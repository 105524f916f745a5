#pragma once

#include <optional>

#include "runtime/io/connectors/kafka/client.hpp"
#include "runtime/io/split.hpp"

namespace cleave::io::kafka {

/// How far a source has come in its topic.
struct Bookmark {
  Offsets next;
  Offsets ends;  ///< Empty without `until=end`.

  /// Where the cursor says, or else where the client's address has a new job start and end.
  static Bookmark open(Client& client, const std::optional<Cursor>& from);

  /// Journals store this.
  [[nodiscard]] Cursor cursor() const;
};

/// In decimal, each followed by a space.
std::string spell_offsets(const Offsets& offsets);
Offsets offsets_in(const std::string& text);

}  // namespace cleave::io::kafka
