#pragma once

#include <vector>

#include "planner/frontend/scope.hpp"

// `pipeline NAME(p: type, ...) = steps`. Each use writes the steps out, and checks them on the stream that it has.
namespace cleave::frontend {

/// Checks only the parameters. The definition must outlive the scope.
void declare_pipeline(Scope& scope, const syntax::NamedPipeline& definition);

/// The check of `| NAME(arguments)`, whose keyword is the name.
syntax::AddNodes use_of_pipeline(std::vector<syntax::Expr> arguments);

}  // namespace cleave::frontend
