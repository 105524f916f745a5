#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/layout.hpp"
#include "runtime/io/text/text_layout.hpp"

namespace cleave::io {

/// How a JSON file's first rows spell the key of a field. Journals store these numbers.
enum class Spelling : std::uint8_t { Unseen = 0, Exact = 1, Loose = 2, Elements = 3 };

struct JsonLayout : TextLayout {
  bool array = false;                 ///< The rows are elements, not lines. The format's name stores this.
  bool unlisted = false;              ///< The elements follow one another, with no brackets around them.
  std::vector<Spelling> spellings{};  ///< For each field, or empty if no rows were sampled.
  std::string run_keys{};  ///< The keys that the options `FIELD=FIRST..LAST` stand for, as ElementKeys has them.
  std::string rows{};      ///< From `rows=`. No decoder sees what is around the rows, so this is not stored.

  [[nodiscard]] std::string_view format() const { return array ? "json" : "jsonl"; }

  static void tags(auto visit) {
    TextLayout::tags(visit);
    visit("unlisted", &JsonLayout::unlisted);
    visit("spellings", &JsonLayout::spellings);
    visit("run_keys", &JsonLayout::run_keys);
  }
};

}  // namespace cleave::io
