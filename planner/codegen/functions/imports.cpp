#include "planner/codegen/functions/imports.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "planner/codegen/functions/zones.hpp"
#include "planner/plan/abi.h"
#include "planner/plan/imports.hpp"

namespace cleave::codegen {
namespace {

#define CLEAVE_NAME_OF(name, accuracy) std::string_view(#name),
constexpr std::array math_in_prelude{CL_UNARY_MATH(CLEAVE_NAME_OF) CL_BINARY_MATH(CLEAVE_NAME_OF)};
#undef CLEAVE_NAME_OF

/// What SLEEF puts before and after a function's accuracy, for each form in the order of the prelude's CL_JUMPS.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> sleef_forms{{{"d1", "purecfma"},
                                                                                    {"d2", "avx2128"},
                                                                                    {"d4", "avx2"},
                                                                                    {"d8", "avx512f"},
                                                                                    {"f1", "purecfma"},
                                                                                    {"f4", "avx2128"},
                                                                                    {"f8", "avx2"},
                                                                                    {"f16", "avx512f"}}};

constexpr std::string_view bitwise_functions =
#include "planner/codegen/functions/bitwise.h.inc"
    ;
constexpr std::string_view decimal_functions =
#include "planner/codegen/functions/decimal.h.inc"
    ;
constexpr std::string_view random_functions =
#include "planner/codegen/functions/random.h.inc"
    ;

/// A program's own text cannot pass for a call, since `text_literal` escapes underscores.
bool is_called_in(std::string_view code, const std::string& function) {
  return code.find(function + "(") != std::string_view::npos;
}

bool imports_from_sleef(std::string_view code, const ir::OpInfo& function) {
  return function.code == ir::Code::Sleef && std::ranges::count(math_in_prelude, function.name) == 0 &&
         (is_called_in(code, fmt::format("cl_{}_f64", function.name)) ||
          is_called_in(code, fmt::format("cl_{}_f32", function.name)));
}

/// The prelude's macros declare it, with jumps through the imports from `first` on.
std::string declare_sleef_function(const ir::OpInfo& function, std::size_t first) {
  return fmt::format(R"(#undef CL_JUMP
#define CL_JUMP(labels) labels ": movq {3}@GOTPCREL(%rip), %rax; jmp *.Lcl_slot(%rax); .set .Lcl_slot, .Lcl_slot + 8\n"
__asm__(".pushsection .text; .set .Lcl_slot, {2}\n" CL_{1}_JUMPS({0}, ) ".popsection");
CL_{1}({0}, )
)",
                     function.name, function.signature.value().generic_count() == 1 ? "UNARY" : "BINARY",
                     first * sizeof(void*), plan::imports_symbol);
}

std::string declare_host_function(const ir::OpInfo& function, std::size_t index) {
  const ir::Signature& signature = function.signature.value();
  std::string parameters;
  for (const ir::Slot& slot : signature.parameters.list()) parameters += c_type(slot.scalar.value()) + ", ";
  return fmt::format("#define cl_import_{} ((int (*)(cl_call*, {}{}*)){}[{}])\n", function.name, parameters,
                     c_type(signature.result.scalar.value()), plan::imports_symbol, index);
}

/// Each with a comma after it. The host is given a zone's rules in place of its name.
std::string host_arguments(const Application& use) {
  std::string list;
  for (std::size_t at = 0; at < use.operands.size(); ++at) {
    const bool is_zone = info(use.expression.op).signature.value().parameters.list()[at].syntax == ir::Syntax::Zone;
    list += (is_zone ? zone_rules(use.expression.operands[at]) : use.code(at)) + ", ";
  }
  return list;
}

}  // namespace

Value write_host_call(const Application& use) {
  const ir::OpInfo& function = info(use.expression.op);
  Value result{.code = use.body.local(c_type(use.to())), .transient = use.to() == ir::Scalar::Str};
  if (result.transient) result.borrow(use.operands[0]);
  const std::string status =
      use.body.local("int", fmt::format("cl_import_{}(call, {}&{})", function.name, host_arguments(use), result.code));
  const auto status_is = [&](plan::ImportStatus one) {
    return fmt::format("({} == {})", status, static_cast<int>(one));
  };
  if (faults_itself(use.expression)) {
    const ir::SourceSpan span = use.expression.span;
    const std::string faulted = status_is(plan::ImportStatus::Fault);
    use.body.line("if (CL_RARELY({})) cl_raise(call, call->fault.kind, {}, {}, {});", faulted, span.line, span.column,
                  span.width);
    use.body.leave_if(faulted);
  }
  if (function.signature.value().nullable) result.null = status_is(plan::ImportStatus::Null);
  return result;
}

std::string declare_imports(std::string_view code, std::span<const ir::OpInfo> functions) {
  std::vector<std::string> names;
  std::string declarations;
  for (const ir::OpInfo& function : functions) {
    if (imports_from_sleef(code, function)) {
      declarations += declare_sleef_function(function, names.size());
      for (const auto& [lanes, instructions] : sleef_forms) {
        names.push_back(fmt::format("Sleef_finz_{}{}_{}{}", function.name, lanes, function.accuracy, instructions));
      }
    } else if (function.code == ir::Code::Host && is_called_in(code, fmt::format("cl_import_{}", function.name))) {
      declarations += declare_host_function(function, names.size());
      names.emplace_back(function.name);
    }
  }
  if (code.find("cl_bitwise_") != std::string_view::npos) declarations += bitwise_functions;
  if (code.find("cl_decimal_") != std::string_view::npos) declarations += decimal_functions;
  if (is_called_in(code, "cl_random") || is_called_in(code, "cl_normal")) declarations += random_functions;
  declarations += declare_calendar(code);
  if (names.empty()) return declarations;
  return fmt::format("\nconst char* const {}[] = {{\"{}\", 0}};\nvoid (*{}[{}])(void);\n{}", plan::import_names_symbol,
                     fmt::join(names, "\", \""), plan::imports_symbol, names.size(), declarations);
}

}  // namespace cleave::codegen
