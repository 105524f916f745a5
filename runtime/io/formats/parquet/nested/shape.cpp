#include "runtime/io/formats/parquet/nested/shape.hpp"

#include <utility>

namespace cleave::io::parquet {
namespace {

using Form = Shape::Form;

/// Whether the repeated node of a list is itself the element, as old writers had it.
bool is_own_element(const Schema& schema, const Node& list, const Node& repeated) {
  const std::string& name = repeated.element.name;
  return repeated.children.size() != 1 || schema.nodes[repeated.children.front()].is_repeated() || name == "array" ||
         name == list.element.name + "_tuple";
}

/// Of one occurrence of the node.
Shape single_shape(const Schema& schema, const Node& node) {
  Shape shape{Form::Value, &node, node.max_definition};
  if (node.is_leaf()) return shape;
  const Node* members = &node;
  shape.form = Form::Struct;
  if (node.children.size() == 1 && schema.nodes[node.children.front()].is_repeated()) {
    const Node& repeated = schema.nodes[node.children.front()];
    shape.filled = repeated.max_definition;
    shape.repeats = repeated.max_repetition;
    const std::size_t count = repeated.children.size();
    if (node.is_list() && is_own_element(schema, node, repeated)) {
      shape.form = Form::List;
      shape.parts.push_back(single_shape(schema, repeated));
      return shape;
    }
    if (node.is_list() || (node.is_map() && (count == 1 || count == 2))) {
      shape.form = count == 1 ? Form::List : Form::Map;
      members = &repeated;
    }
  }
  shape.parts.reserve(members->children.size());
  for (const std::size_t child : members->children) shape.parts.push_back(shape_of(schema, schema.nodes[child]));
  return shape;
}

}  // namespace

Shape shape_of(const Schema& schema, const Node& node) {
  Shape single = single_shape(schema, node);
  if (!node.is_repeated()) return single;
  Shape list{Form::List, &node, schema.nodes[node.parent].max_definition, node.max_definition, node.max_repetition};
  list.parts.push_back(std::move(single));
  return list;
}

std::vector<const Shape*> list_levels(const Shape& shape) {
  std::vector<const Shape*> levels{&shape};
  while (levels.back()->form == Form::List) levels.push_back(&levels.back()->parts.front());
  return levels;
}

}  // namespace cleave::io::parquet
