#include "runtime/io/live/time_options.hpp"

#include <fmt/format.h>

#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

std::optional<std::chrono::microseconds> duration_option(const Address& address, const std::string& name,
                                                         std::string_view example) {
  // A clock that counts nanoseconds can add this much to the present.
  constexpr std::chrono::microseconds longest = std::chrono::days(36'500);
  const std::optional<std::string> text = address.option(name);
  if (!text) return {};
  const std::chrono::microseconds length(columns::parse_duration(*text).value_or(0));
  if (length.count() <= 0 || length > longest) {
    address.refuse(
        fmt::format("`{0}={1}` needs a duration above 0 and up to 36500d, as in `{0}={2}`", name, *text, example));
  }
  return length;
}

}  // namespace

TimeOptions::TimeOptions(const Address& address)
    : clock(duration_option(address, "clock", "5s")), stamp(address.option("stamp")) {
  idle = duration_option(address, "idle", "1m").value_or(idle);
}

}  // namespace cleave::io
