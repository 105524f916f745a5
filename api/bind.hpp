#pragma once

// Matches `[NAME=]ADDRESS` arguments to a program's inputs and outputs. A mistake is a ProgramError.

#include <string>
#include <string_view>
#include <vector>

#include "planner/frontend/language.hpp"
#include "planner/ir/graph.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::api {

/// An address for each input: the argument for it, or else its `from`, or else empty.
std::vector<std::string> known_sources(const ir::Graph& graph, const std::vector<std::string>& arguments);

/// The same, but every input must have one.
std::vector<std::string> bind_sources(const ir::Graph& graph, const std::vector<std::string>& arguments);

/// Whatever may be a NAME in these arguments. The program must be checked with them, for its `let`s to be bound.
frontend::Taps named_streams(const std::vector<std::string>& arguments);

/// An address for each output, which is empty if no argument of the option names it. An argument without a name is for
/// the one output that the program declares.
std::vector<std::string> match_outputs(const ir::Graph& graph, const std::vector<std::string>& arguments,
                                       const char* option);

/// The same for `--out`, with standard output where there is no address.
std::vector<std::string> bind_sinks(const ir::Graph& graph, const std::vector<std::string>& arguments);

/// Outputs on standard output follow one another, which those of a live job cannot.
void require_own_sinks_if_live(const io::Bindings& bindings);

/// Refuses addresses of which two name one file, since the later would replace the earlier. Skips empty ones, and
/// sockets.
void require_distinct_files(const std::vector<std::string>& addresses);

/// Refuses any of the `written` addresses that would replace a file at one of the `kept`, which are each `what`.
void require_kept(const std::vector<std::string>& kept, std::string_view what, const std::vector<std::string>& written);

/// Refuses a bad option of a source or a sink, before any time is spent on the job. Opens nothing.
void check_options(const ir::Graph& graph, const io::Bindings& bindings);

/// Refuses a file whose extension names no format that Cleave writes, unless its address has `format=`.
void require_known_extensions(const std::vector<std::string>& sinks);

/// All of those checks, for a job of this program file that also writes `report`, unless that is empty.
void check_bindings(const ir::Graph& graph, const io::Bindings& bindings, const std::string& program,
                    const std::string& report = {});

}  // namespace cleave::api
