#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>
#include <vector>

namespace cleave::compiled {

/// A compiled regex, with the plain texts that any match of it must hold. Looking for those is many times quicker than
/// starting the regex.
class Pattern {
 public:
  explicit Pattern(std::string_view source);

  [[nodiscard]] const RE2& regex() const { return regex_; }
  /// False is a proof that the regex matches nowhere in the text.
  [[nodiscard]] bool may_match(std::string_view text) const;

 private:
  RE2 regex_;
  std::vector<std::string> parts_;  ///< In order.
};

}  // namespace cleave::compiled
