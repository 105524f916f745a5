#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "runtime/io/byte_stream.hpp"

namespace cleave::io {

/// Hands a decoder the bytes that its owner has in view, and never waits.
class ViewStream final : public ByteStream {
 public:
  explicit ViewStream(std::string_view& view) : view_(view) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline /*deadline*/) override {
    if (view_.empty()) return {};
    const std::size_t size = view_.copy(to.data(), to.size());
    view_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view& view_;
};

}  // namespace cleave::io
