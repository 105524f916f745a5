#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/io/sink.hpp"
#include "runtime/io/style.hpp"

namespace cleave::io {

/// What stands around an output's rows. Nothing is written before the first row or the end, so that a run which fails
/// early writes nothing at all.
class Frame {
 public:
  Frame() = default;
  explicit Frame(const SinkRequest& request) {
    if (request.plain) return;
    const OutputStyle style(Address(request.address), request.fields);
    header_ = style.header;
    array_ = style.format == Format::JsonArray;
  }

  void go_on_from(Delivery delivered) {
    started_ = delivered.bytes != 0;
    ended_ = delivered.ended;
  }

  std::string around(std::string rows) {
    // A job that was drained goes on after its ending, which either closed the array or was the header.
    const bool started = std::exchange(started_, true);
    const bool ended = std::exchange(ended_, false);
    if (!array_) return started || ended ? std::move(rows) : header_ + rows;
    const bool first = !started || ended;
    std::string elements;
    for (std::size_t at = 0; at < rows.size();) {
      const std::size_t end = std::min(rows.find('\n', at), rows.size());
      elements.append(first && at == 0 ? "[\n" : ",\n").append(rows, at, end - at);
      at = end + 1;
    }
    return elements;
  }

  [[nodiscard]] std::string ending() const {
    if (ended_) return "";
    if (array_) return started_ ? "\n]\n" : "[]\n";
    return started_ ? "" : header_;
  }

 private:
  std::string header_;
  bool array_ = false;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace cleave::io
