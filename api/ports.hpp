#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/sockets.hpp"

namespace cleave::io {
class Switchboard;
}

namespace cleave::api {

/// The ports that a job listens on. Those that the system has chosen are the job's for as long as this lasts, so they
/// stay the same through every attempt.
class Ports {
 public:
  struct Port {
    std::string name;  ///< Of an input or an output, or `status`.
    io::ChosenPort chosen;
  };

  /// Replaces each port 0 in the bindings, and in the address of the status server if there is one. An output of
  /// replies shares the port of its input.
  Ports(const ir::Graph& graph, io::Bindings& bindings, std::string* status = nullptr);

  [[nodiscard]] const std::vector<Port>& all() const { return ports_; }
  [[nodiscard]] std::uint64_t dropped_replies() const;
  /// Prints a line for each on standard error, if the system has chosen any.
  void announce() const;

 private:
  std::vector<Port> ports_;
  std::vector<std::shared_ptr<io::Switchboard>> switchboards_;
};

}  // namespace cleave::api
