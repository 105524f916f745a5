#pragma once

#include <memory>
#include <string>
#include <vector>

#include "planner/ir/sample.hpp"
#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/formats/arrow/slicer.hpp"

namespace cleave::io {

/// An input whose rows are all in this process, as Arrow's columns. Any number of sources may read them.
class FrameChannel final : public SourceChannel {
 public:
  /// Throws a ProgramError if the columns do not suit the fields.
  FrameChannel(const std::string& input, const std::vector<arrow::Column>& columns, std::vector<ir::Field> fields);

  /// About what its rows take as cells.
  [[nodiscard]] std::uint64_t bytes() const { return rows_.count() * row_bytes_; }
  /// It must not outlast this.
  [[nodiscard]] std::shared_ptr<ir::InputSample> sample() const;

  std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) override;

 private:
  const std::vector<ir::Field> fields_;
  const arrow::Rows rows_;
  std::uint64_t row_bytes_ = 1;
};

}  // namespace cleave::io
