#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "planner/ir/error.hpp"
#include "planner/ir/source.hpp"

namespace cleave::ir {

/// A span, in the terms of the file that has it.
struct Place {
  std::string file;
  SourceSpan span;
  std::uint32_t import_line = 0;  ///< Of the program's `import` that leads to the file; 0 in the program itself.
};

inline Place place_of(const SourceText& source, SourceSpan span) {
  const FileLine found = file_line(source, span.line);
  const std::uint32_t in_program = program_line(source, span.line);
  return {std::string(found.path), {found.line, span.column, span.width}, in_program == span.line ? 0 : in_program};
}

/// What the checker finds at one place of a program. It keeps the parts of its message, for editors.
class Mistake : public ProgramError {
 public:
  struct Parts {
    Place place;
    std::string cause;
    std::string hint;
  };

  Mistake(const SourceText& source, SourceSpan span, std::string_view cause, std::string_view hint)
      : ProgramError(format_diagnostic(source, span, cause, hint)),
        parts_(std::make_shared<Parts>(Parts{place_of(source, span), std::string(cause), std::string(hint)})) {}

  [[nodiscard]] const Parts& parts() const { return *parts_; }

 private:
  std::shared_ptr<const Parts> parts_;  ///< Shared, so that copying the exception cannot throw.
};

}  // namespace cleave::ir
