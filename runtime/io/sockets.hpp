#pragma once

#include <cstdint>
#include <string>

#include "runtime/io/address.hpp"
#include "runtime/io/system.hpp"

// What the connectors that listen have in common.
namespace cleave::io {

struct HostAndPort {
  std::string host;  ///< As it is written.
  std::uint16_t port = 0;
};

/// Of a socket's address. It looks nothing up. Throws a ProgramError if the address lacks either.
HostAndPort host_and_port(const Address& address);

/// A socket that listens at the address's HOST:PORT, and never makes its caller wait. Throws a RunError if it cannot.
Descriptor listen_at(const Address& address);

struct ChosenPort {
  std::string address;       ///< As it was given, but never with port 0.
  std::string for_clients;   ///< With a numeric host, which is loopback in place of all interfaces, and no options.
  Descriptor reservation{};  ///< If the system chose. It keeps the port from others, and lets `listen_at` have it.
};

/// Has the system choose a port, if the address has 0. Throws as `listen_at` does.
ChosenPort choose_port(const Address& address);

enum class Clients : std::uint8_t { Senders, Readers };

/// Whether accepting one more leaves descriptors for the rest of the job. Readers also leave some for senders.
bool has_room_for_client(int listener, Clients clients);

}  // namespace cleave::io
