#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "planner/codegen/codegen.hpp"
#include "planner/pipeline.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/compiled/library.hpp"
#include "runtime/operators/operator.hpp"

namespace cleave::codegen {

/// The cells of an input row, in the order of the program's fields; `null` is a null.
using Row = std::vector<std::string>;
using Lines = std::vector<std::string>;

inline plan::Plan plan_of(const std::string& program) {
  return planner::make_plan(planner::check({"test.clv", program}), {});
}

/// One Compute stage of a compiled program with one input, and what it has emitted.
class Stage final : operators::Emitter {
 public:
  explicit Stage(const plan::Plan& plan, const compiled::Library& library, std::size_t number = 0,
                 std::size_t threads = 1)
      : plan_(plan) {
    const auto computes = [&](const plan::Stage& stage) {
      return std::holds_alternative<plan::Compute>(stage.action) && number-- == 0;
    };
    const plan::Stage& stage = plan.stages.at(std::ranges::find_if(plan.stages, computes) - plan.stages.begin());
    fields_ = plan.fields(stage.inputs[0]);
    operator_ =
        operators::make_operator(std::get<plan::Compute>(stage.action),
                                 {.stage = stage, .inputs = {fields_}, .library = &library, .threads = threads});
  }

  /// Each row's position is its number, from 0.
  columns::Batch batch_of(const std::vector<Row>& rows) {
    columns::Batch batch{rows.size(), {}, columns::Column::make({}, rows.size())};
    for (std::size_t row = 0; row < rows.size(); ++row) batch.position->as<std::int64_t>()[row] = position_++;
    const std::vector<ir::Field>& declared = plan_.inputs.at(0).fields;
    for (const ir::Field& field : fields_) {
      const auto index = std::ranges::find(declared, field.name, &ir::Field::name) - declared.begin();
      columns::Column& column = batch.columns.emplace_back(columns::Column::make(field.type, rows.size()));
      const auto arena = std::make_shared<columns::Arena>();
      column.payload = arena;
      for (std::size_t row = 0; row < rows.size(); ++row) fill(column, row, rows[row].at(index), *arena);
    }
    return batch;
  }

  void feed(columns::Batch batch) {
    operator_->accept(0, std::move(batch), *this);
    while (operator_->busy()) operator_->resume(*this);
  }
  void feed(const std::vector<Row>& rows) { feed(batch_of(rows)); }

  /// The rows so far, the passed columns first, and then the fault if there was one.
  [[nodiscard]] Lines lines() const {
    Lines lines;
    for (const columns::Batch& batch : batches) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        std::vector<std::string> cells;
        for (const columns::Column& column : batch.columns) {
          columns::format_cell(cells.emplace_back(column.is_null(row) ? "null" : ""), column, row);
        }
        lines.push_back(fmt::format("{}", fmt::join(cells, "|")));
      }
    }
    if (fault) {
      const std::string message = ir::describe(plan_.source, fault->span, fault->fault, fault->detail, "");
      const std::size_t cause = message.find("error: ");
      lines.push_back(message.substr(cause, message.find('\n') - cause));
    }
    return lines;
  }

  std::vector<columns::Batch> batches;
  std::optional<operators::RowFault> fault;

 private:
  void emit(columns::Batch batch) override { batches.push_back(std::move(batch)); }
  void advance(std::string /*frontier*/) override {}
  void fail(operators::RowFault raised) override { fault = std::move(raised); }

  /// An f64 array is spelled as one number, which every element has.
  static void fill(columns::Column& column, std::size_t row, const std::string& text, columns::Arena& arena) {
    const std::size_t width = columns::cell_width(column.type);
    std::fill_n(column.cells.get() + row * width, width, std::byte{});
    if (column.null_flags) column.nulls()[row] = text == "null";
    if (column.is_null(row)) return;
    if (column.type.is_array()) {
      column.as<double*>()[row] = reinterpret_cast<double*>(arena.take(column.type.bytes()));
      std::fill_n(column.as<double*>()[row], column.type.elements(), columns::parse_f64(text).value());
      return;
    }
    switch (without_scale(column.type.scalar)) {
      case ir::Scalar::Bool: column.as<bool>()[row] = text == "true"; break;
      case ir::Scalar::I32: column.as<std::int32_t>()[row] = columns::parse_i32(text).value(); break;
      case ir::Scalar::I64: column.as<std::int64_t>()[row] = columns::parse_i64(text).value(); break;
      case ir::Scalar::F32: column.as<float>()[row] = columns::parse_f32(text).value(); break;
      case ir::Scalar::F64: column.as<double>()[row] = columns::parse_f64(text).value(); break;
      case ir::Scalar::Str: column.as<columns::Text>()[row] = arena.copy(text); break;
      case ir::Scalar::Time: column.as<std::int64_t>()[row] = columns::parse_time(text).value(); break;
      case ir::Scalar::Decimal: columns::parse_scalar(column.type.scalar, text, column.as<std::int64_t>() + row); break;
      case ir::Scalar::Duration: column.as<std::int64_t>()[row] = columns::parse_duration(text).value(); break;
    }
  }

  const plan::Plan& plan_;
  std::vector<ir::Field> fields_;
  std::unique_ptr<operators::Operator> operator_;
  std::int64_t position_ = 0;
};

/// A program, compiled and loaded.
struct Loaded {
  explicit Loaded(const std::string& program) : plan(compiled(plan_of(program))), library(plan) {}
  static plan::Plan compiled(plan::Plan plan) {
    plan.object = compile(plan.code);
    return plan;
  }
  [[nodiscard]] Stage stage(std::size_t number = 0) const { return Stage(plan, library, number); }

  plan::Plan plan;
  compiled::Library library;
};

}  // namespace cleave::codegen
