#include "runtime/io/connectors/kafka/range_reader.hpp"

#include <algorithm>

#include "runtime/io/formats/messages/frames.hpp"

namespace cleave::io::kafka {

using messages::Incoming;

std::string RangeReader::fetch(const Range& range, const Event& stop) {
  // Passing over so many messages is cheaper than a new fetch.
  constexpr std::int64_t near = 4096;
  constexpr std::chrono::seconds kept(1);
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(readings_, [&](const auto& entry) {
    const Reading& old = entry.second;
    if (entry.first != range.partition) return now - old.used > kept;
    return range.begin < old.from || range.begin > old.reader.reached() + near;
  });
  Reading& reading = readings_.try_emplace(range.partition, client_, range).first->second;

  std::string frames;
  std::string_view ahead = std::string_view(reading.ahead).substr(reading.passed);
  for (std::string_view rest = ahead; !rest.empty(); ahead = rest) {
    const Incoming message = Incoming::take_from(rest);
    if (message.offset >= range.end) break;
    if (message.offset >= range.begin) message.append_to(frames);
  }
  if (ahead.empty()) reading.ahead.clear();
  reading.passed = reading.ahead.size() - ahead.size();
  reading.from = range.end;
  reading.reader.pull_until(range.end, stop, [&](const rd_kafka_message_t& message) {
    const std::optional<std::string_view> value = value_of(message);
    if (!value || message.offset < range.begin) return;
    Incoming{message.offset, *value}.append_to(message.offset < range.end ? frames : reading.ahead);
  });
  reading.used = std::chrono::steady_clock::now();
  if (range.end >= reading.reader.known_end()) readings_.erase(range.partition);
  return frames;
}

std::int64_t range_length(Client& client, Range rest, std::optional<std::size_t> rows, const Event& stop) {
  constexpr std::int64_t sampled = 256;
  constexpr std::int64_t least_message_bytes = 32;
  static_assert(usual_range_bytes / least_message_bytes <= messages::widest_span);
  if (rows) return static_cast<std::int64_t>(std::clamp<std::size_t>(*rows, 1, messages::widest_span));
  rest.end = std::min(rest.end, rest.begin + sampled);
  const std::string sample = RangeReader(client).fetch(rest, stop);
  // Compaction thins the start of a partition most, so the gaps there tell nothing.
  std::int64_t count = 0;
  for (std::string_view frames = sample; !frames.empty(); ++count) Incoming::take_from(frames);
  const std::int64_t each = count == 0 ? 1024 : std::max(std::ssize(sample) / count, least_message_bytes);
  return std::max<std::int64_t>(usual_range_bytes / each, 1);
}

}  // namespace cleave::io::kafka
