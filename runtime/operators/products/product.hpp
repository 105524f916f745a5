#pragma once

#include <memory>

#include "runtime/operators/operator.hpp"
#include "runtime/operators/products/edge_index.hpp"

namespace cleave::operators {

/// The edges outlive it, and are sealed before either of its inputs brings a row.
std::unique_ptr<Operator> make_product(const plan::Product& action, const Context& context, const EdgeIndex& edges);

}  // namespace cleave::operators
