#include "runtime/io/live/time_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "runtime/columns/value_text.hpp"

namespace cleave::io {
namespace {

std::optional<std::chrono::microseconds> duration_option(const Address& address, const std::string& name,
                                                         std::string_view example) {
  const std::optional<std::string> text = address.option(name);
  if (!text) return {};
  const std::chrono::microseconds length(columns::parse_duration(*text).value_or(0));
  if (length.count() <= 0 || length > longest_time_option) {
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

void TimeOptions::widen(Arrival& arrival) const {
  if (!clock) arrival.lead.reset();
  if (clock && arrival.lead) arrival.lead = std::max<std::int64_t>(*arrival.lead, clock->count());
}

void check_time_options(const Address& address, const std::vector<ir::Field>& fields) {
  const TimeOptions options(address);
  for (const std::string name : {"idle", "clock", "stamp"}) {
    if (!address.option(name) || address.live()) continue;
    address.refuse(fmt::format(
        "the option `{}` is for live inputs only; leave it out, or read a socket, or a pipe with `live=yes`", name));
  }
  if (!options.stamp) return;
  const auto field = std::ranges::find(fields, *options.stamp, &ir::Field::name);
  if (field == fields.end() || field->type != ir::Type{ir::Scalar::Time}) {
    address.refuse(fmt::format("`stamp={0}` needs a field for the time of arrival; declare `{0}: time` in the input",
                               *options.stamp));
  }
}

void check_time_options(const Address& address, const ir::Input& input) {
  if (!TimeOptions(address).clock) return;
  const ir::Field* const watched = input.watermark ? &input.fields[input.watermark->field] : nullptr;
  if (watched == nullptr) {
    address.refuse(
        fmt::format("`clock=` moves a watermark on, and the input `{}` has none; end it with `watermark FIELD - 0s`, "
                    "for a `time` field",
                    input.name));
  }
  if (watched->type.scalar != ir::Scalar::Time) {
    address.refuse(
        fmt::format("`clock=` needs a watermark on a `time`, and `{}` is an integer; declare it as a `time`, or leave "
                    "the option out",
                    watched->name));
  }
}

}  // namespace cleave::io
