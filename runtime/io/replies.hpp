#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/io/format.hpp"

// An output with `to=` travels to its sink as a stream of replies. A reply is the number of a client as an i64, the
// size of a row as a u32, and that row as the format encodes it. Checkpoints store these bytes.
namespace cleave::io {

/// No client has this number. It stands for null.
inline constexpr std::int64_t no_client = 0;

struct Reply {
  std::int64_t client = no_client;
  std::string_view row;
};

/// Throws a ProgramError for a source's `client=`, unless it is on a TCP socket and names an `i64` among other fields.
void check_client_field(const Address& address, const std::vector<ir::Field>& fields);

/// Whether the address is a TCP socket with `to=`.
bool takes_replies(const Address& address);

/// The place of the field that `to=` names. Throws a ProgramError unless it is an `i64`, and others remain.
std::size_t recipient_field(const Address& address, const std::vector<ir::Field>& fields);

/// The names of the address's options have been checked.
std::unique_ptr<Encoder> make_reply_encoder(const Format& format, const Address& address,
                                            std::vector<ir::Field> fields);

/// Takes a reply off the front of the bytes, if they hold a whole one.
std::optional<Reply> take_reply(std::string_view& bytes);

}  // namespace cleave::io
