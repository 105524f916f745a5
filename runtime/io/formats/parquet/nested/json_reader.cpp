#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/leaf_reader.hpp"
#include "runtime/io/formats/parquet/nested/readers.hpp"
#include "runtime/io/formats/parquet/nested/shape.hpp"
#include "runtime/io/formats/parquet/own_scalar.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io::parquet {
namespace {

/// Assembles records from the levels of their leaves. The first leaf below a node says whether that is null, empty or
/// goes on, and the others move with it.
class JsonReader final : public FieldReader {
 public:
  JsonReader(const GroupInput& group, const Node& node, ir::Type type)
      : schema_(group.schema),
        allowance_(group.source.allowance),
        type_(std::move(type)),
        shape_(shape_of(group.schema, node)),
        leaves_(node.leaf_count) {
    for (std::size_t index = 0; index < leaves_.size(); ++index) {
      const Node& leaf = schema_.leaf(node.first_leaf + index);
      leaves_[index].reader = group.open(leaf.first_leaf, own_scalar(leaf.type).value());
      leaves_[index].present = leaf.max_definition;
    }
  }

  columns::Column read(std::size_t rows, Misfits& misfits) override {
    for (Leaf& leaf : leaves_) {
      leaf.reader->read_entries(rows, leaf.entries);
      leaf.entry = leaf.value = leaf.misfit = 0;
    }
    columns::Column column = columns::Column::make(type_, rows);
    const auto texts = std::make_shared<columns::Arena>();
    column.payload = texts;
    for (std::size_t row = 0; row < rows; ++row) {
      const bool is_null = definition_of(leaves_.front()) < shape_.present;
      text_.clear();
      write(shape_);
      for (const Leaf& leaf : leaves_) {
        if (next_repetition_of(leaf) != 0) fail_to_assemble();
      }
      if (is_null && !type_.optional) reason_ = null_reason(type_);
      if (is_null || reason_) text_.clear();
      if (reason_) misfits.push_back({row, *std::exchange(reason_, std::nullopt)});
      if (type_.optional) column.nulls()[row] = is_null ? 1 : 0;
      allowance_.keep(text_.size());
      column.as<columns::Text>()[row] = texts->copy(text_);
    }
    return column;
  }

  void skip(std::uint64_t rows) override {
    for (const Leaf& leaf : leaves_) leaf.reader->skip(rows);
  }

 private:
  struct Leaf {
    std::unique_ptr<LeafReader> reader;
    std::uint8_t present = 0;
    Entries entries;
    // The next of each.
    std::size_t entry = 0;
    std::size_t value = 0;
    std::size_t misfit = 0;
  };

  [[noreturn]] void fail_to_assemble() const {
    fail_damaged(
        fmt::format("the parts of column `{}` disagree on its lists and nulls", schema_.path_of(*shape_.node)));
  }

  [[nodiscard]] std::uint8_t definition_of(const Leaf& leaf) const {
    if (leaf.entry == leaf.entries.definitions.size()) fail_to_assemble();
    return leaf.entries.definitions[leaf.entry];
  }

  static std::uint8_t next_repetition_of(const Leaf& leaf) {
    return leaf.entry == leaf.entries.repetitions.size() ? 0 : leaf.entries.repetitions[leaf.entry];
  }

  std::span<Leaf> leaves_of(const Shape& shape) {
    return std::span(leaves_).subspan(shape.node->first_leaf - shape_.node->first_leaf, shape.node->leaf_count);
  }

  void write(const Shape& shape) {
    const std::span<Leaf> leaves = leaves_of(shape);
    // Nothing is stored of a group that has no leaf.
    if (leaves.empty() || definition_of(leaves.front()) < shape.present) return write_nothing(leaves, "null");
    switch (shape.form) {
      case Shape::Form::Value: return write_value(*shape.node, leaves.front());
      case Shape::Form::Struct: return write_struct(shape);
      case Shape::Form::List:
      case Shape::Form::Map: break;
    }
    const bool is_map = shape.form == Shape::Form::Map;
    if (definition_of(leaves.front()) < shape.filled) return write_nothing(leaves, is_map ? "{}" : "[]");
    text_ += is_map ? '{' : '[';
    do {
      if (is_map) write_key(shape.parts.front());
      write(shape.parts.back());
      text_ += ',';
      check_length();
    } while (next_repetition_of(leaves.front()) == shape.repeats);
    text_.back() = is_map ? '}' : ']';
  }

  /// Each leaf has one entry for a null or an empty list.
  void write_nothing(std::span<Leaf> leaves, std::string_view spelling) {
    for (Leaf& leaf : leaves) {
      if (definition_of(leaf) >= leaf.present) fail_to_assemble();
      ++leaf.entry;
    }
    text_ += spelling;
  }

  void write_struct(const Shape& shape) {
    text_ += '{';
    for (const Shape& member : shape.parts) {
      columns::format_quoted(text_, member.node->element.name);
      text_ += ':';
      write(member);
      text_ += ',';
    }
    text_.back() = '}';
    check_length();
  }

  void write_key(const Shape& key) {
    const std::size_t start = text_.size();
    write(key);
    end_json_key(text_, start);
    check_length();
  }

  void write_value(const Node& node, Leaf& leaf) {
    const Misfits& misfits = leaf.entries.misfits;
    if (leaf.misfit < misfits.size() && misfits[leaf.misfit].index == leaf.value) {
      if (!reason_) reason_ = fmt::format(", in `{}`{}", schema_.path_of(node), misfits[leaf.misfit].reason);
      ++leaf.misfit;
    }
    columns::format_json(text_, leaf.entries.values, leaf.value++);
    ++leaf.entry;
  }

  void check_length() const {
    if (text_.size() > longest_record) {
      throw Unreadable(fmt::format("a value of column `{}` is longer than 256 MiB as JSON; leave out its field",
                                   schema_.path_of(*shape_.node)));
    }
    allowance_.require(text_.size());
  }

  const Schema& schema_;
  Allowance& allowance_;
  ir::Type type_;
  Shape shape_;
  std::vector<Leaf> leaves_;
  // Of the row in hand.
  std::string text_;
  std::optional<std::string> reason_;
};

}  // namespace

void end_json_key(std::string& text, std::size_t start) {
  if (text[start] != '"') {
    const std::string json = text.substr(start);
    text.resize(start);
    columns::format_quoted(text, json);
  }
  text += ':';
}

std::unique_ptr<FieldReader> make_json_reader(const GroupInput& group, const Node& node, const ir::Type& type) {
  return std::make_unique<JsonReader>(group, node, type);
}

}  // namespace cleave::io::parquet
