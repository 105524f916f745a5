#include "runtime/io/layout.hpp"

#include "planner/graph/error.hpp"
#include "planner/graph/time_format.hpp"
#include "transport/wire.hpp"

namespace cleave::io {
namespace {

/// A 1 for little-endian, and a version, which goes up with any change to `stored_fields` or to what one of them means.
constexpr std::string_view layout_mark = "\1\1";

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
                {"header", "sep", "quote", "decimal"});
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
  layout.thousands = address.option("decimal").has_value();
  layout.separator = address.separator().value_or(address.usual_separator(path));
  layout.header = address.choice("header", "yes", "no", true);
  layout.quoting = address.choice("quote", "yes", "no", true);
  if (layout.format == Format::JsonArray && !layout.comment.empty()) address.refuse("a JSON array has no comments");
  if (const std::string flaw = layout.time.empty() ? "" : graph::time_format_flaw(layout.time); !flaw.empty()) {
    address.refuse("the format `time=" + layout.time + "` is wrong: " + flaw);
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
  std::string bytes(layout_mark);
  transport::Writer writer(bytes);
  stored_fields(writer, layout);
  // These stand last, and only if they are needed, so that a layout without them has their defaults.
  const bool unusual = !layout.quoting || layout.spare_cells != 0;
  if (layout.thousands || layout.padded || unusual) writer(layout.thousands, layout.padded);
  if (unusual) writer(layout.quoting, layout.spare_cells);
  return bytes;
}

Layout decode_layout(const std::string& bytes) try {
  if (!bytes.starts_with(layout_mark)) {
    throw RunError("error: another version of Cleave journalled this input; resume with that version");
  }
  transport::Reader reader(std::string_view(bytes).substr(layout_mark.size()));
  Layout layout;
  stored_fields(reader, layout);
  if (!reader.rest().empty()) reader(layout.thousands, layout.padded);
  if (!reader.rest().empty()) reader(layout.quoting, layout.spare_cells);
  return layout;
} catch (const transport::NetworkError&) {
  throw RunError("error: the journal of this input is damaged; remove the checkpoint folder to start over");
}

}  // namespace cleave::io
