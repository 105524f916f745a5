#include "runtime/io/text/text_layout.hpp"

#include "planner/ir/time_format.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

std::int64_t skipped_lines_of(const Address& address) {
  const auto value = address.option("skip");
  if (!value) return 0;
  if (address.is_socket()) address.refuse("the option `skip` is for files and pipes only");
  const std::int64_t lines = columns::parse_i64(*value).value_or(-1);
  if (lines < 0) address.refuse("`skip` takes a number of lines, not `" + *value + "`");
  return lines;
}

}  // namespace

TextLayout text_layout_of(const Address& address) {
  TextLayout layout{.comment = address.option("comment").value_or(""),
                    .null = address.option("null").value_or(""),
                    .time = address.option("time").value_or(""),
                    .zone = zone_rules_of(address),
                    .skipped_lines = skipped_lines_of(address)};
  if (const std::string flaw = layout.time.empty() ? "" : ir::time_format_flaw(layout.time); !flaw.empty()) {
    address.refuse("the format `time=" + layout.time + "` is wrong: " + flaw);
  }
  return layout;
}

}  // namespace cleave::io
