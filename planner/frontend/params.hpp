#pragma once

#include "planner/frontend/language.hpp"
#include "planner/frontend/scope.hpp"

namespace cleave::frontend {

/// Throws a ProgramError if a setting names no param of the program.
void check_setting_names(const syntax::Program& program, const Settings& settings);

/// Declares a param, with the value of the last setting that names it if there is one.
void declare_param(Scope& scope, const syntax::Param& written, const Settings& settings);

/// The value, with variables that no other use of the param has.
Expr param_value(Context& context, const Param& param);

}  // namespace cleave::frontend
