#include "transport/keys.hpp"

#include <zmq.h>

#include <array>

#include "transport/network.hpp"

namespace cleave::transport {

KeyPair make_key_pair() {
  constexpr std::size_t characters = 40;
  std::array<char, characters + 1> public_key{};
  std::array<char, characters + 1> secret_key{};
  if (::zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) {
    throw NetworkError("cannot make keys: ZeroMQ was built without CURVE; install one that has it");
  }
  return {public_key.data(), secret_key.data()};
}

}  // namespace cleave::transport
