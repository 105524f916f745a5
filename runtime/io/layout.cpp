#include "runtime/io/layout.hpp"

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "planner/graph/error.hpp"

namespace cleave::io {
namespace {

/// Goes up with any change to `stored_fields`, or to what one of them means.
constexpr std::uint8_t layout_version = 1;

void stored_fields(auto& archive, auto& layout) {
  static_assert(sizeof layout.cells == sizeof(std::uint64_t));
  archive(layout.format, layout.skip_bad_rows, layout.comment, layout.null, layout.time, layout.decimal);
  archive(layout.separator, layout.header, layout.cells, layout.field_cells);
  archive(layout.dtype.kind, layout.dtype.width, layout.dtype.swapped, layout.fault);
}

}  // namespace

Layout layout_of(const Address& address, std::string_view path, const std::vector<graph::Field>& fields) {
  Layout layout;
  layout.format = address.format(path, fields);
  address.allow(layout.format, {"format", "encoding", "bad", "comment", "null", "time", "live", "late"},
                {"header", "sep", "decimal"});
  for (const std::string name : {"encoding", "comment", "null", "time"}) {
    if (layout.format == Format::Npy && address.option(name)) {
      address.refuse("the option `" + name + "` is for text formats only");
    }
  }
  layout.skip_bad_rows = address.choice("bad", "skip", "stop", false);
  layout.comment = address.option("comment").value_or("");
  layout.null = address.option("null").value_or("");
  layout.time = address.option("time").value_or("");
  layout.decimal = address.choice("decimal", ",", ".", false) ? ',' : '.';
  layout.separator = address.separator().value_or(address.usual_separator(path));
  layout.header = address.choice("header", "yes", "no", true);
  if (layout.format == Format::JsonArray && !layout.comment.empty()) address.refuse("a JSON array has no comments");
  if (!layout.time.empty() && layout.time.find('%') == std::string::npos && layout.time != "unix" &&
      layout.time != "unix_ms") {
    address.refuse("`time` takes `unix`, `unix_ms` or a format such as `%d/%m/%Y`, not `" + layout.time + "`");
  }
  if (!layout.header) {
    for (const graph::Field& field : fields) {
      layout.field_cells.push_back(layout.cells);
      layout.cells += field.type.elements();
    }
  }
  return layout;
}

std::string encode(const Layout& layout) {
  std::ostringstream bytes;
  using Archive = cereal::PortableBinaryOutputArchive;
  Archive archive(bytes, Archive::Options::LittleEndian());
  archive(layout_version);
  stored_fields(archive, layout);
  return std::move(bytes).str();
}

Layout decode_layout(const std::string& bytes) {
  std::istringstream stream(bytes);
  cereal::PortableBinaryInputArchive archive(stream);
  std::uint8_t version = 0;
  archive(version);
  if (version != layout_version) {
    throw RunError("cleave: error: another version of Cleave journalled this input; resume with that version");
  }
  Layout layout;
  stored_fields(archive, layout);
  return layout;
}

}  // namespace cleave::io
