#include "runtime/io/cutter.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/file_source.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {

Cutter::Cutter(const SourceRequest& request, const Bundle& bundle, Wake wake)
    : piece_bytes_(bundle.piece_bytes), keeps_sections_apart_(request.rows.has_value()) {
  adopt_zone_rules(request.address, bundle.zone);
  source_ = open_bundle(request, bundle.files, std::move(wake));
}

std::vector<Split> Cutter::next() {
  try {
    while (std::optional<Split> section = source_->next()) {
      std::vector<Split> full;
      const std::uint64_t bytes = std::max<std::uint64_t>(section->bytes.size(), section->unpacked_bytes);
      if (bytes_ + bytes > piece_bytes_ || (keeps_sections_apart_ && !section->first_line)) {
        full = std::exchange(piece_, {});
        bytes_ = 0;
      }
      bytes_ += bytes;
      piece_.push_back(std::move(*section));
      if (!full.empty()) return full;
    }
    if (!source_->ended()) return {};
  } catch (const RunError& error) {
    failure_ = error.what();
  }
  ended_ = true;
  return std::exchange(piece_, {});
}

std::uint64_t bytes_of(const std::vector<Split>& sections) {
  std::uint64_t bytes = 0;
  for (const Split& section : sections) bytes += section.bytes.size();
  return bytes;
}

}  // namespace cleave::io
