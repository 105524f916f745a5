#pragma once

#include <optional>
#include <vector>

#include "include/cleave/tables.hpp"
#include "planner/ir/graph.hpp"
#include "runtime/io/formats/arrow/array.hpp"

namespace cleave {

struct Frame::State {
  std::vector<io::arrow::Column> columns{};
  std::optional<Tensor> unnamed{};  ///< In place of those.

  [[nodiscard]] std::vector<io::arrow::Column> columns_for(const ir::Input& input) const;
};

}  // namespace cleave
