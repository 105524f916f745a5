#pragma once

#include <memory>
#include <utility>

#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/formats/arrow/array.hpp"
#include "runtime/io/lent_memory.hpp"

namespace cleave::io {

/// An output that is gathered in this process, as Arrow's columns. Like a file, it appears only when the job commits.
class TableChannel final : public SinkChannel {
 public:
  TableChannel() : SinkChannel(table_scheme) {}

  /// As an `arrow::Builder` gives them. None before the commit.
  [[nodiscard]] arrow::Chunks take() { return std::move(chunks_); }

  std::unique_ptr<Sink> open_sink(const SinkRequest& request, Wake wake) override;

 private:
  class Writer;

  arrow::Chunks chunks_;
};

}  // namespace cleave::io
