#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

#include "include/cleave/cleave.hpp"
#include "planner/ir/error.hpp"
#include "planner/ir/graph.hpp"

// The engine's errors as the library's.
namespace cleave::api {

/// Names the members of JobOptions where a message names the command's options.
std::string with_option_names(std::string message);

/// The same for a job's message, in which the line of an input's channel also becomes the row of that input.
std::string in_library_terms(std::string message, const ir::Graph& graph);

/// Turns whatever the engine throws into one of the library's errors.
template <class Action>
auto with_public_errors(Action action) try {
  return action();
} catch (const Error&) {
  throw;
} catch (const ProgramError& error) {
  throw BadProgram(error.what());
} catch (const RunError& error) {
  throw RunFailure(error.what());
} catch (const std::logic_error& error) {
  throw InternalFailure(fmt::format("internal error (a bug in Cleave, not in your program): {}", error.what()));
} catch (const std::runtime_error& error) {
  throw RunFailure(fmt::format("error: {}", error.what()));
}

/// For an action that refuses the caller's arguments, and not the program.
template <class Action>
auto with_bad_calls(Action action) try {
  return action();
} catch (const ProgramError& error) {
  throw BadCall(with_option_names(error.what()));
}

}  // namespace cleave::api
