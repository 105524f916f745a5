#include "runtime/io/connectors/kafka/range_reader.hpp"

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

}  // namespace cleave::io::kafka
