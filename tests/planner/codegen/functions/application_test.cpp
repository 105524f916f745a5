#include <gmock/gmock.h>

#include <array>
#include <fstream>
#include <random>

#include "planner/ir/op_table.hpp"
#include "planner/ir/type_rules.hpp"
#include "runtime/reference/cells.hpp"
#include "runtime/reference/evaluator.hpp"
#include "tests/planner/codegen/harness.hpp"

// These tests read the table of operations, so they cover a new function as soon as it has a row.
namespace cleave::codegen {
namespace {

std::vector<std::string> awkward_values(ir::Scalar scalar) {
  switch (without_scale(scalar)) {
    case ir::Scalar::Bool: return {"false", "true"};
    case ir::Scalar::I32: return {"0", "1", "-1", "7", "-45", "2147483647", "-2147483648"};
    case ir::Scalar::I64: return {"0", "1", "-1", "3", "-2", "64", "9223372036854775807", "-9223372036854775808"};
    case ir::Scalar::F32:
    case ir::Scalar::F64: return {"0", "-0.0", "0.3", "-2.5", "7", "1e-40", "3e38", "inf", "-inf", "nan"};
    case ir::Scalar::Str: return {"", "a", " Straße ", "(a+)|b", "(", "%Y", "2001", "a text of more than 12 bytes"};
    case ir::Scalar::Time: return {"1970-01-01", "2000-02-29T23:59:59.5", "1600-12-31T05:06"};
    case ir::Scalar::Duration: return {"0s", "1us", "-90m", "7d"};
    case ir::Scalar::Decimal: return {"0", "1", "-9"};
  }
  return {};
}

std::string column_name(ir::Scalar scalar, std::size_t index) { return fmt::format("{}_{}", info(scalar).name, index); }

std::string written_call(const ir::OpInfo& function, const std::vector<std::string>& arguments) {
  if (function.notation == ir::Notation::Infix)
    return fmt::format("({} {} {})", arguments[0], function.name, arguments[1]);
  return fmt::format("({}({}))", function.name, fmt::join(arguments, ", "));
}

/// The function on each type that it takes, and on arrays if it takes them.
void add_uses(const ir::OpInfo& function, std::vector<std::string>& uses) {
  const ir::Signature& signature = function.signature.value();
  const bool is_generic = signature.generic_count() != 0;
  for (const ir::Scalar shared : ir::all_scalars) {
    if (is_decimal(shared)) continue;
    if (is_generic && !is_in(signature.domain, shared)) continue;
    std::vector<std::string> arguments;
    for (const ir::Slot& slot : signature.parameters.list()) {
      const std::string column = column_name(slot.scalar.value_or(shared), arguments.size());
      arguments.push_back(slot.syntax == ir::Syntax::Zone ? R"("America/St_Johns")" : column);
    }
    uses.push_back(written_call(function, arguments));
    if (!is_generic) return;
    if (function.form != ir::Form::Elementwise || function.compares || !is_number(shared)) continue;
    arguments[0] = fmt::format("[{}, {}]", arguments[0], column_name(shared, ir::max_parameters - 1));
    uses.push_back(written_call(function, arguments) + "[1]");
  }
}

/// What the reference makes of the last step of the node, spelled as `Stage::lines` would.
std::string by_reference(const ir::Graph& graph, reference::Evaluator& evaluator, const ir::Map& map) {
  const ir::Expr& use = ir::expression_of(map.steps.back());
  EXPECT_EQ(ir::type_flaw(*use), "");
  try {
    const reference::Value value = evaluator.evaluate(use);
    if (value.is_null()) return "null";
    alignas(columns::Text) std::array<std::byte, sizeof(columns::Text)> cell{};
    reference::store(use->type.scalar, value, cell.data());
    std::string text;
    columns::format_scalar(text, use->type.scalar, cell.data());
    return text;
  } catch (const reference::Stop& stop) {
    EXPECT_TRUE(ir::may_fault(use)) << "its row says that it cannot fault";
    const std::string message = ir::describe(graph.source, stop.span, stop.fault, stop.detail, "");
    const std::size_t cause = message.find("error: ");
    return message.substr(cause, message.find('\n') - cause);
  }
}

TEST(Functions, EachAgreesWithTheReferenceOnEveryTypeThatItTakes) {
  std::vector<std::string> uses;
  for (const ir::OpInfo& function : ir::op_rows) {
    if (function.signature && function.notation != ir::Notation::Internal) add_uses(function, uses);
  }
  ASSERT_GT(uses.size(), 200U);
  std::vector<std::string> fields;
  for (const ir::Scalar scalar : ir::all_scalars) {
    if (is_decimal(scalar)) continue;
    for (std::size_t index = 0; index < ir::max_parameters; ++index) {
      fields.push_back(fmt::format("{}: {}", column_name(scalar, index), info(scalar).name));
    }
  }
  std::string program = fmt::format("input rows {{ {} }}\n", fmt::join(fields, ", "));
  for (std::size_t use = 0; use < uses.size(); ++use) {
    program += fmt::format("output o{} = rows | select {{ r = {} }}\n", use, uses[use]);
  }
  const Loaded loaded(program);
  const ir::Graph graph = planner::check({"test.clv", program});
  std::vector<const ir::Map*> maps;
  for (const ir::Node& node : graph.nodes) {
    if (const auto* map = std::get_if<ir::Map>(&node.op)) maps.push_back(map);
  }
  ASSERT_EQ(maps.size(), uses.size());

  reference::Evaluator evaluator(graph);
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    Row row;
    for (const ir::VariableId column : graph.nodes[0].columns) {
      const ir::Scalar scalar = graph[column].type.scalar;
      const std::vector<std::string> values = awkward_values(scalar);
      alignas(columns::Text) std::array<std::byte, sizeof(columns::Text)> cell{};
      ASSERT_TRUE(columns::parse_scalar(scalar, row.emplace_back(values[random() % values.size()]), cell.data()));
      evaluator[column] = reference::load(scalar, cell.data());
    }
    for (std::size_t use = 0; use < uses.size(); ++use) {
      SCOPED_TRACE(fmt::format("{} of {}", uses[use], fmt::join(row, ", ")));
      Stage stage = loaded.stage(use);
      stage.feed({row});
      ASSERT_EQ(stage.lines(), Lines{by_reference(graph, evaluator, *maps[use])});
    }
  }
}

TEST(Functions, EachIsInTheManual) {
  std::ifstream file(CLEAVE_SOURCE_DIR "/docs/functions.md");
  std::string first_cells;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("| `")) first_cells += line.substr(0, line.find(" | "));
  }
  for (const ir::OpInfo& function : ir::op_rows) {
    if (function.notation != ir::Notation::Function) continue;
    EXPECT_THAT(first_cells, testing::ContainsRegex(fmt::format("[` ]{}[` (]", function.name)));
  }
}

}  // namespace
}  // namespace cleave::codegen
