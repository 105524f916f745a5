#include "runtime/io/formats/parquet/field_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/leaf_reader.hpp"
#include "runtime/io/formats/parquet/nested/readers.hpp"
#include "runtime/io/formats/parquet/nested/shape.hpp"
#include "runtime/io/formats/parquet/own_scalar.hpp"
#include "runtime/io/formats/parquet/statistics.hpp"

namespace cleave::io::parquet {
namespace {

/// A field that is one leaf, with one value a row.
class ScalarReader final : public FieldReader {
 public:
  ScalarReader(std::unique_ptr<LeafReader> leaf, bool optional) : leaf_(std::move(leaf)), optional_(optional) {}

  columns::Column read(std::size_t rows, Misfits& misfits) override {
    return leaf_->read_column(rows, optional_, misfits);
  }
  FieldValues read_values(std::size_t rows, Misfits& misfits, columns::RowList& indices) override {
    return leaf_->read_indexed(rows, optional_, misfits, indices);
  }
  void skip(std::uint64_t rows) override { leaf_->skip(rows); }

 private:
  std::unique_ptr<LeafReader> leaf_;
  bool optional_;
};

}  // namespace

const ColumnMetaData& GroupInput::chunk(std::size_t leaf) const {
  const auto found = std::ranges::lower_bound(stretch.leaves, static_cast<std::int32_t>(leaf));
  ensure(found != stretch.leaves.end() && std::cmp_equal(*found, leaf), "a split has the chunks of its fields");
  return stretch.chunks.at(found - stretch.leaves.begin());
}

std::unique_ptr<LeafReader> GroupInput::open(std::size_t leaf, ir::Scalar scalar) const {
  return std::make_unique<LeafReader>(schema, leaf, chunk(leaf), stretch.group_rows, source,
                                      Conversion(schema.leaf(leaf).type, scalar, zone));
}

std::string mismatch(const Schema& schema, const Node& node, const ir::Type& type) {
  constexpr std::string_view cure = "; `cleave schema` gives a type that suits it";
  if (type.scalar == ir::Scalar::Str) {
    if (node.leaf_count == 0) return "it is a group of no columns; leave the field out";
    for (std::size_t leaf = node.first_leaf; leaf < node.first_leaf + node.leaf_count; ++leaf) {
      const LeafType& held = schema.leaf(leaf).type;
      if (!own_scalar(held)) return fmt::format("it holds {}; leave the field out", describe(held));
    }
    return "";
  }
  const Shape shape = shape_of(schema, node);
  const std::vector<const Shape*> levels = list_levels(shape);
  if (levels.back()->form != Shape::Form::Value) {
    return "it holds structs or maps; declare it as `str` to have it as JSON, or declare the members of a struct";
  }
  const LeafType& held = levels.back()->node->type;
  const std::size_t depth = levels.size() - 1;
  if (depth == type.shape.size() && converts(held, type.scalar)) return "";
  if (depth == 0 && held.kind == Kind::Null) return "";
  if (depth == 0) return fmt::format("it holds {}{}", describe(held), cure);
  return fmt::format("it holds lists of {}{}{}", describe(held), depth > 1 ? fmt::format(", {} deep", depth) : "",
                     cure);
}

bool all_fit(const GroupInput& group, std::span<const std::size_t> nodes, const ir::Field& field) {
  const ir::Type& type = field.type;
  return std::ranges::all_of(nodes, [&](std::size_t number) {
    const Node& node = group.schema.nodes[number];
    // No statistic tells how long lists are, or whether the columns of an array are null together.
    if ((!type.optional || type.is_array()) && !is_never_null(group, node)) return false;
    if (node.is_flat()) return values_fit(group, node, type.scalar);
    if (type.is_array()) return false;
    return std::ranges::all_of(std::span(group.schema.leaves).subspan(node.first_leaf, node.leaf_count),
                               [&](std::size_t place) {
                                 const Node& leaf = group.schema.nodes[place];
                                 return values_fit(group, leaf, own_scalar(leaf.type).value());
                               });
  });
}

std::unique_ptr<FieldReader> make_field_reader(const GroupInput& group, std::span<const std::size_t> nodes,
                                               const ir::Field& field) {
  const ir::Type& type = field.type;
  const Node& node = group.schema.nodes[nodes.front()];
  if (!node.is_flat())
    return type.is_array() ? make_list_reader(group, node, type) : make_json_reader(group, node, type);
  if (type.is_array()) return make_wide_reader(group, nodes, type);
  return std::make_unique<ScalarReader>(group.open(node.first_leaf, type.scalar), type.optional);
}

std::string null_reason(const ir::Type& type) {
  return fmt::format(" has no value; declare it as `{}?` to allow null", to_string(ir::Type{type.scalar, type.shape}));
}

}  // namespace cleave::io::parquet
