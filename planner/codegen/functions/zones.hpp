#pragma once

#include <string>
#include <string_view>

#include "planner/ir/expression.hpp"

// Time zones in generated code. Their rules are written into it, and so reach every host and checkpoint.
namespace cleave::codegen {

/// For the functions of calendar.h: a pointer to the table of the zone that this constant names.
std::string zone_table(const ir::Expr& zone);

/// For functions of the host: a `cl_text` with the zone's `rules`.
std::string zone_rules(const ir::Expr& zone);

/// calendar.h if the code needs it, and the tables and rules that it names.
std::string declare_calendar(std::string_view code);

}  // namespace cleave::codegen
