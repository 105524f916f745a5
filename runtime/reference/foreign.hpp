#pragma once

#include <memory>

#include "planner/graph/kernel.hpp"
#include "runtime/reference/value.hpp"

namespace cleave::reference {

/// An `extern`, ready to call. The declaration must outlive it.
class ForeignFunction {
 public:
  /// Throws a RunError if the library or the function is missing.
  ForeignFunction(const graph::Extern& declaration, const graph::SourceText& source);
  Value operator()(const Values& arguments) const;

 private:
  struct Binding;
  std::shared_ptr<Binding> binding_;
};

}  // namespace cleave::reference
