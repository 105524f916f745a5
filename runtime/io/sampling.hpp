#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "planner/ir/sample.hpp"
#include "planner/ir/type.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/io/connector.hpp"

// Glances at an input's files, for the planner's estimates.
namespace cleave::io {

/// Opens nothing until it is asked, and then only regular files on this machine, so never a pipe.
std::shared_ptr<ir::InputSample> sample_source(std::string address, std::vector<ir::Field> fields);

/// A format whose files say enough of themselves to be sampled better than by parsing some of their splits.
class SelfDescribing {
 public:
  virtual ~SelfDescribing() = default;
  /// Of a plain file, with about so many rows. Null if it cannot be read.
  [[nodiscard]] virtual std::unique_ptr<ir::InputSample> sample(const SourceRequest& request, const std::string& path,
                                                                OpenFile file, std::size_t rows) const = 0;
};

/// Appends the first rows of a column of scalars.
void append_constants(const columns::Column& column, std::size_t rows, std::vector<ir::Constant>& to);

}  // namespace cleave::io
