#pragma once

#include <memory>

#include "planner/plan/plan.hpp"

namespace cleave::operators {

/// A plan's compiled code and its `extern` libraries, loaded into this process. The plan may have neither.
class Library {
 public:
  /// Throws a RunError that names the `extern` whose library or function is missing.
  explicit Library(const plan::Plan& plan);
  ~Library();

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace cleave::operators
