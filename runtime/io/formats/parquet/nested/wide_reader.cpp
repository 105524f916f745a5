#include <fmt/format.h>

#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include "runtime/columns/cell_types.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/empty_batch.hpp"
#include "runtime/io/formats/parquet/leaf_reader.hpp"
#include "runtime/io/formats/parquet/nested/readers.hpp"

namespace cleave::io::parquet {
namespace {

/// Makes the cells one element of arrays that lie end to end.
void spread(const columns::Column& column, std::size_t rows, std::byte* arrays, std::size_t stride,
            std::size_t element) {
  const std::byte* const cells = column.cells.get();
  columns::with_cell_width(column.type, [&](auto width) {
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(arrays + row * stride + element * width, cells + row * width, width);
    }
  });
}

class WideReader final : public FieldReader {
 public:
  WideReader(const GroupInput& group, std::span<const std::size_t> nodes, ir::Type type)
      : schema_(group.schema), nodes_(nodes.begin(), nodes.end()), type_(std::move(type)) {
    leaves_.reserve(nodes.size());
    for (const std::size_t node : nodes) leaves_.push_back(group.open(schema_.nodes[node].first_leaf, type_.scalar));
  }

  columns::Column read(std::size_t rows, Misfits& misfits) override {
    const auto read_element = [&](std::size_t element, Misfits& own) {
      return leaves_[element]->read_column(rows, type_.optional, own);
    };
    const auto name_of = [this](std::size_t element) { return schema_.path_of(schema_.nodes[nodes_[element]]); };
    return join_elements(type_, rows, leaves_.size(), read_element, name_of, misfits);
  }

  void skip(std::uint64_t rows) override {
    for (const std::unique_ptr<LeafReader>& leaf : leaves_) leaf->skip(rows);
  }

 private:
  const Schema& schema_;
  std::vector<std::size_t> nodes_;
  ir::Type type_;
  std::vector<std::unique_ptr<LeafReader>> leaves_;
};

}  // namespace

columns::Column join_elements(const ir::Type& type, std::size_t rows, std::size_t elements,
                              const std::function<columns::Column(std::size_t element, Misfits&)>& read,
                              const std::function<std::string(std::size_t element)>& name_of, Misfits& misfits) {
  columns::Column arrays = make_empty_column(type, rows, {});
  std::map<std::size_t, std::string> reasons;
  std::vector<std::size_t> nulls(type.optional ? rows : 0);
  for (std::size_t element = 0; element < elements; ++element) {
    Misfits own;
    const columns::Column column = read(element, own);
    for (const Misfit& misfit : own) {
      if (reasons.contains(misfit.index)) continue;
      const std::string name = name_of(element);
      reasons[misfit.index] = fmt::format(", in column {}{}", columns::describe_text(name), misfit.reason);
    }
    if (rows != 0) spread(column, rows, arrays.as<std::byte*>()[0], type.bytes(), element);
    for (std::size_t row = 0; row < nulls.size(); ++row) nulls[row] += column.nulls()[row];
  }
  for (std::size_t row = 0; row < nulls.size(); ++row) {
    if (nulls[row] == 0) continue;
    set_null(arrays, row);
    if (nulls[row] != elements) {
      reasons.try_emplace(row, ": only some of its columns are null, and an array is null only as a whole");
    }
  }
  for (auto& [row, reason] : reasons) misfits.push_back({row, std::move(reason)});
  return arrays;
}

std::unique_ptr<FieldReader> make_wide_reader(const GroupInput& group, std::span<const std::size_t> nodes,
                                              const ir::Type& type) {
  return std::make_unique<WideReader>(group, nodes, type);
}

}  // namespace cleave::io::parquet
