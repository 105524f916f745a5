#include "runtime/operators/operator.hpp"

namespace cleave::operators {

template <>
std::unique_ptr<Operator> make_operator(const plan::MatchChanges& /*action*/, const Context& /*context*/) {
  throw InternalError("the operators on changes cannot run yet");
}

template <>
std::unique_ptr<Operator> make_operator(const plan::GroupChanges& /*action*/, const Context& /*context*/) {
  throw InternalError("the operators on changes cannot run yet");
}

template <>
std::unique_ptr<Operator> make_operator(const plan::DistinctChanges& /*action*/, const Context& /*context*/) {
  throw InternalError("the operators on changes cannot run yet");
}

template <>
std::unique_ptr<Operator> make_operator(const plan::ToChanges& /*action*/, const Context& /*context*/) {
  throw InternalError("the operators on changes cannot run yet");
}

template <>
std::unique_ptr<Operator> make_operator(const plan::ToWhole& /*action*/, const Context& /*context*/) {
  throw InternalError("the operators on changes cannot run yet");
}

}  // namespace cleave::operators
