#include "cli/commands.hpp"

namespace cleave::cli {

void check(const Arguments& arguments) { print(load_program(arguments).source.path + ": ok\n"); }

}  // namespace cleave::cli
