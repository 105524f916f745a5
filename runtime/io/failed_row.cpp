#include "runtime/io/failed_row.hpp"

#include <utility>

#include "planner/ir/source.hpp"
#include "runtime/io/rejects.hpp"

namespace cleave::io {

std::string failure_line(const ir::SourceText& source, ir::SourceSpan span, ir::Fault fault, std::string_view detail,
                         std::string row) {
  const ir::FileLine place = ir::file_line(source, span.line);
  BadRow failed;
  failed.reason = ir::cause_and_hint(fault, detail).first;
  failed.text = std::move(row);
  return reject_line(std::string(place.path), place.line, failed);
}

}  // namespace cleave::io
