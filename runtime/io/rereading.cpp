#include "runtime/io/rereading.hpp"

#include <algorithm>

#include "planner/ir/error.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/format.hpp"
#include "runtime/io/source.hpp"

namespace cleave::io {

bool is_cheap_to_reread(const std::string& address) try {
  if (connector_of(address).info().remote || is_live(address) || !source_bytes(address)) return false;
  const Address place(address);
  return std::ranges::none_of(formats_of_files(place, files_at(place.target())),
                              [](const FileFormat* format) { return format->info().is_text; });
} catch (const ProgramError&) {
  return false;
} catch (const RunError&) {
  return false;
}

}  // namespace cleave::io
