#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "planner/ir/graph.hpp"
#include "runtime/io/split.hpp"
#include "runtime/reference/cells.hpp"

namespace cleave::reference {

/// Follows the time of one input a row at a time, as its senders come, send and go.
class Arrivals {
 public:
  explicit Arrivals(const ir::Input& input) : input_(input) {}

  /// Before the rows of each split.
  void take(const io::Arrival& arrival);
  /// Stamps the input's next good row if it is to be, and says why if it is late.
  std::optional<std::string> judge(Values& row);

 private:
  struct Sender {
    std::int64_t newest = INT64_MIN;
    bool idle = false;
  };

  void follow_senders();
  [[nodiscard]] bool stamps_watermark() const { return input_.watermark && arrival_.stamp == input_.watermark->field; }

  const ir::Input& input_;
  io::Arrival arrival_;
  std::map<std::uint64_t, Sender> senders_;
  std::int64_t last_stamp_ = INT64_MIN;
  std::int64_t newest_ = INT64_MIN;
  std::int64_t furthest_ = INT64_MIN;  ///< The newest time of any row.
};

}  // namespace cleave::reference
