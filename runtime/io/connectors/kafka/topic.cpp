#include "runtime/io/connectors/kafka/topic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "planner/calendar/parsing.hpp"
#include "planner/ir/error.hpp"

namespace cleave::io::kafka {

Topic::Topic(const Address& address) {
  constexpr std::size_t longest_name = 249;
  const std::string place = address.target().substr(scheme.size());
  if (place.find('@') != std::string::npos) {
    throw ProgramError("error: a kafka:// address has no user or password; put them in a file, and add `config=FILE`");
  }
  const std::size_t slash = place.find('/');
  if (slash == 0 || slash == std::string::npos || slash + 1 == place.size()) {
    address.refuse("name a broker and a topic, as in `kafka://broker:9092/bids`");
  }
  brokers = place.substr(0, slash);
  name = place.substr(slash + 1);
  if (name.size() > longest_name ||
      fold(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos) {
    address.refuse("a topic's name has up to 249 letters, digits, `.`, `_` and `-`");
  }
}

std::int64_t start_of(const Address& address) {
  const std::string from = address.option("from").value_or("earliest");
  if (from == "earliest") return earliest;
  if (from == "latest") return latest;
  const std::optional<std::int64_t> time = calendar::parse_time(from);
  if (!time) {
    address.refuse(
        fmt::format("`from` takes `earliest`, `latest` or a time such as 2024-05-01T09:00:00Z, not `{}`", from));
  }
  return (std::max<std::int64_t>(*time, 0) + 999) / 1000;
}

bool stops_at_end(const Address& address) {
  const std::optional<std::string> until = address.option("until");
  if (until && until != "end") address.refuse(fmt::format("`until` takes `end`, not `{}`", *until));
  return until.has_value();
}

std::string partition_name(const Address& address, std::int32_t partition) {
  return fmt::format("{} (partition {})", address.target(), partition);
}

}  // namespace cleave::io::kafka
