#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "planner/plan/abi.h"
#include "runtime/columns/arena.hpp"

namespace re2 {
class RE2;
}

namespace cleave::compiled {

/// What one operator's generated code keeps outside itself: texts and compiled regexes. `cl_call::host` points at it.
class Host {
 public:
  Host();
  ~Host();

  /// Every service but the externs.
  static cl_services services();

  /// Hands over the texts that were kept for outputs since the last time; null if there are none.
  columns::Owner take_kept();

  /// The buffer above the top of the call's stack of temporary texts, with whatever it held before.
  static std::string& next_buffer(cl_call* call);
  /// Makes a temporary of bytes that are in `next_buffer`.
  static cl_text push(cl_call* call, std::string_view bytes);
  /// Empties a text of a scan's state, and takes its memory back for another.
  static void disown(cl_call* call, cl_owned_text& state);
  /// Compiled once, and valid until the next use. It is not `ok()` if the pattern is bad.
  static const re2::RE2& regex(cl_call* call, std::string_view pattern);

 private:
  struct Services;
  struct Memory;
  std::unique_ptr<Memory> memory_;
};

/// Throws a RunError if no column can hold a text so long.
void check_text_size(std::size_t bytes);

/// A view of the bytes, or a copy if they are few.
cl_text text_of(std::string_view bytes);

/// Of a short text, valid only as long as the argument.
inline std::string_view view(const cl_text& text) {
  return {text.size <= cl_inline_limit ? reinterpret_cast<const char*>(&text) + sizeof text.size : text.data,
          text.size};
}

}  // namespace cleave::compiled
