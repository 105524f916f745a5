#pragma once

#include <CLI/App.hpp>

#include "cli/commands.hpp"

namespace cleave::cli {

/// Adds every command and option. Parsing then fills `arguments`, and runs the command.
void add_commands(CLI::App& app, Arguments& arguments);

}  // namespace cleave::cli
