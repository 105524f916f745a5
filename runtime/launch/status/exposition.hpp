#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace cleave::launch {

/// Any text, in quotes and escaped.
std::string label_value(std::string_view text);

/// Writes metrics in the text format of Prometheus. Their names get the prefix `cleave_`.
class Exposition {
 public:
  /// Starts a metric, which is a counter if its name ends in `_total`.
  void family(std::string_view name, std::string_view help);
  /// Of the last family.
  void sample(std::string_view labels, auto value) {
    text_ += fmt::format("cleave_{}{{{}}} {}\n", name_, labels, value);
  }
  /// A family that has one sample, and no labels.
  void single(std::string_view name, std::string_view help, auto value) {
    family(name, help);
    text_ += fmt::format("cleave_{} {}\n", name_, value);
  }

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace cleave::launch
