#include "runtime/io/formats/parquet/field_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/parquet/leaf_reader.hpp"

namespace cleave::io::parquet {
namespace {

/// A field that is one leaf, with one value a row.
class ScalarReader final : public FieldReader {
 public:
  ScalarReader(std::unique_ptr<LeafReader> leaf, bool optional) : leaf_(std::move(leaf)), optional_(optional) {}

  columns::Column read(std::size_t rows, Misfits& misfits) override {
    return leaf_->read_column(rows, optional_, misfits);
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

std::string mismatch(const Schema& schema, std::span<const std::size_t> nodes, const ir::Field& field) {
  const Node& node = schema.nodes[nodes.front()];
  if (!node.is_leaf() || node.max_repetition != 0) return "it is nested; declare the fields inside it";
  if (node.type.kind == Kind::Unknown) return fmt::format("it holds {}; leave the field out", describe(node.type));
  if (!field.type.is_array() && converts(node.type, field.type.scalar)) return "";
  return fmt::format("it holds {}; `cleave schema` gives a type that suits it", describe(node.type));
}

bool all_fit(const GroupInput& group, std::span<const std::size_t> nodes, const ir::Field& field) {
  const Node& node = group.schema.nodes[nodes.front()];
  const std::optional<Statistics>& statistics = group.chunk(node.first_leaf).statistics;
  return (field.type.optional || node.max_definition == 0 || (statistics && statistics->null_count == 0)) &&
         Conversion(node.type, field.type.scalar, group.zone).is_total();
}

std::unique_ptr<FieldReader> make_field_reader(const GroupInput& group, std::span<const std::size_t> nodes,
                                               const ir::Field& field) {
  const Node& node = group.schema.nodes[nodes.front()];
  return std::make_unique<ScalarReader>(group.open(node.first_leaf, field.type.scalar), field.type.optional);
}

std::string null_reason(const ir::Type& type) {
  return fmt::format(" has no value; declare it as `{}?` to allow null", to_string(ir::Type{type.scalar, type.shape}));
}

}  // namespace cleave::io::parquet
