#include "runtime/io/drafts/draft.hpp"

#include "runtime/io/connector.hpp"

namespace cleave::io {

Units::Unit Units::at(std::uint64_t offset) const {
  std::uint64_t size = bytes;
  Unit unit;
  for (; doubles_every != 0 && (offset - unit.begin) / size >= doubles_every; size *= 2) {
    unit.number += doubles_every;
    unit.begin += doubles_every * size;
  }
  const std::uint64_t more = (offset - unit.begin) / size;
  return {unit.number + more, unit.begin + more * size, unit.begin + (more + 1) * size};
}

std::unique_ptr<DraftWriter> open_draft(const DraftAddress& address) {
  return connector_of(address.place).open_draft(address);
}

}  // namespace cleave::io
