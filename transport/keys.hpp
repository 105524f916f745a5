#pragma once

#include <string>

namespace cleave::transport {

/// CURVE keys, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;
  void serialize(auto& archive) { archive(public_key, secret_key); }
};

KeyPair make_key_pair();

/// What one process needs to speak over TCP. A run has two pairs: one for its last peer, the launcher, and one that all
/// the others share. So no other process can pass for the launcher, and a client with any other key is turned away.
struct Keys {
  KeyPair own;
  std::string last_peer;    ///< A public key.
  std::string other_peers;  ///< Likewise.
  void serialize(auto& archive) { archive(own, last_peer, other_peers); }
};

}  // namespace cleave::transport
