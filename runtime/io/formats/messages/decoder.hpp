#pragma once

#include <memory>
#include <string>

#include "runtime/io/format.hpp"

namespace cleave::io::messages {

/// The other tags of the Layout are those of the text inside the messages.
struct MessageLayout {
  std::string inside{};  ///< The name of its format.

  static void tags(auto visit) { visit("inside", &MessageLayout::inside); }
};

/// For splits of Incoming frames, given the layout of the text in them. A row's line is its offset less the `begin` of
/// its split.
std::unique_ptr<Decoder> make_message_decoder(const Layout& inside);

}  // namespace cleave::io::messages
