#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "planner/ir/error.hpp"

// Messages one after another in a string, as the splits of a source and the rows for a sink have them.
namespace cleave::io::messages {

/// A split's offsets lie within so many of its `begin`, since each is given a position.
inline constexpr std::int64_t widest_span = std::int64_t{1} << 20;

template <class Number>
void put_number(std::string& frames, Number number) {
  frames.append(reinterpret_cast<const char*>(&number), sizeof number);
}

inline std::string_view take_bytes(std::string_view& frames, std::size_t size) {
  if (size > frames.size()) throw RunError("error: a message is cut short inside the job");
  const std::string_view bytes(frames.data(), size);
  frames.remove_prefix(size);
  return bytes;
}

template <class Number>
Number take_number(std::string_view& frames) {
  Number number;
  std::memcpy(&number, take_bytes(frames, sizeof number).data(), sizeof number);
  return number;
}

/// A message that was read.
struct Incoming {
  std::int64_t offset = 0;
  std::string_view value;

  void append_to(std::string& frames) const {
    const auto size = static_cast<std::uint32_t>(value.size());
    char head[sizeof offset + sizeof size];
    std::memcpy(head, &offset, sizeof offset);
    std::memcpy(head + sizeof offset, &size, sizeof size);
    frames.append(head, sizeof head).append(value);
  }

  static Incoming take_from(std::string_view& frames) {
    const auto offset = take_number<std::int64_t>(frames);
    return {offset, take_bytes(frames, take_number<std::uint32_t>(frames))};
  }
};

/// A message to write. Spools store these.
struct Outgoing {
  static constexpr std::uint32_t no_key = UINT32_MAX;

  std::optional<std::string_view> key;
  std::string_view value;

  void append_to(std::string& frames) const {
    if (value.size() >= no_key || (key && key->size() >= no_key)) {
      throw RunError("error: a row of output is longer than 4 GiB");
    }
    put_number(frames, key ? static_cast<std::uint32_t>(key->size()) : no_key);
    if (key) frames += *key;
    put_number(frames, static_cast<std::uint32_t>(value.size()));
    frames += value;
  }

  static Outgoing take_from(std::string_view& frames) {
    Outgoing message;
    if (const auto size = take_number<std::uint32_t>(frames); size != no_key) message.key = take_bytes(frames, size);
    message.value = take_bytes(frames, take_number<std::uint32_t>(frames));
    return message;
  }
};

}  // namespace cleave::io::messages
