#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/io/formats/parquet/metadata.hpp"
#include "runtime/io/formats/parquet/schema.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"

// Parquet files that are spelled out level by level, for the forms that no writer of today makes.
namespace cleave::io::parquet::made {

inline SchemaElement group(Repetition repetition, std::string name, int children, std::optional<Converted> as = {}) {
  return {.repetition_type = repetition, .name = std::move(name), .num_children = children, .converted_type = as};
}

inline SchemaElement leaf(Repetition repetition, std::string name, Physical type = Physical::Int32,
                          std::optional<Converted> as = {}) {
  return {.type = type, .repetition_type = repetition, .name = std::move(name), .converted_type = as};
}

template <class Number = std::int32_t>
std::string plain(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

inline std::string plain_texts(const std::vector<std::string>& texts) {
  std::string bytes;
  for (const std::string& text : texts) bytes += plain({static_cast<std::int32_t>(text.size())}) + text;
  return bytes;
}

/// One uncompressed page.
struct Chunk {
  std::vector<int> repetitions;  ///< One for each entry, even if the leaf stores none.
  std::vector<int> definitions;
  std::string values;
  Encoding encoding = Encoding::Plain;
  std::optional<Statistics> statistics{};
  std::string dictionary{};  ///< Of three values, unless it is empty.
  bool is_version_2 = false;
};

inline std::string page_of(PageHeader header, const std::string& body) {
  header.compressed_page_size = header.uncompressed_page_size = static_cast<std::int32_t>(body.size());
  std::string bytes;
  thrift::write(bytes, header);
  return bytes + body;
}

inline std::string pages_of(const Chunk& chunk, const Node& node) {
  const auto levels = [&](const std::vector<int>& all, int highest) {
    std::string runs;
    if (highest == 0) return runs;
    for (const int level : all) runs += {'\2', static_cast<char>(level)};
    return chunk.is_version_2 ? runs : plain_texts({runs});
  };
  const std::string repetitions = levels(chunk.repetitions, node.max_repetition);
  const std::string definitions = levels(chunk.definitions, node.max_definition);
  const auto entries = static_cast<std::int32_t>(chunk.repetitions.size());
  PageHeader header{chunk.is_version_2 ? PageType::DataV2 : PageType::Data};
  if (chunk.is_version_2) {
    header.data_page_header_v2 = {
        entries,
        entries - static_cast<std::int32_t>(std::ranges::count(chunk.definitions, node.max_definition)),
        static_cast<std::int32_t>(std::ranges::count(chunk.repetitions, 0)),
        chunk.encoding,
        static_cast<std::int32_t>(definitions.size()),
        static_cast<std::int32_t>(repetitions.size())};
  } else {
    header.data_page_header = {entries, chunk.encoding, Encoding::Rle, Encoding::Rle};
  }
  const PageHeader dictionary{.type = PageType::Dictionary, .dictionary_page_header = {{3, Encoding::Plain}}};
  return (chunk.dictionary.empty() ? "" : page_of(dictionary, chunk.dictionary)) +
         page_of(header, repetitions + definitions + chunk.values);
}

/// A file of one column, which is given depth first, and one row group, with a chunk for each leaf.
inline std::string file_of(std::vector<SchemaElement> column, const std::vector<Chunk>& chunks,
                           const std::function<void(FileMetaData&)>& amend = {}) {
  column.insert(column.begin(), group(Repetition::Required, "schema", 1));
  const Schema schema(column);
  std::string bytes(magic);
  RowGroup rows{.num_rows = std::ranges::count(chunks.front().repetitions, 0)};
  for (const Chunk& chunk : chunks) {
    const Node& node = schema.leaf(rows.columns.size());
    const std::string pages = pages_of(chunk, node);
    rows.columns.push_back({.meta_data = ColumnMetaData{.type = node.type.physical,
                                                        .num_values = std::ssize(chunk.repetitions),
                                                        .total_uncompressed_size = std::ssize(pages),
                                                        .total_compressed_size = std::ssize(pages),
                                                        .data_page_offset = std::ssize(bytes),
                                                        .statistics = chunk.statistics}});
    bytes += pages;
  }
  FileMetaData metadata{.version = 1, .schema = column, .num_rows = rows.num_rows, .row_groups = {rows}};
  metadata.column_orders.emplace(chunks.size(), ColumnOrder{.type_order = Empty{}});
  if (amend) amend(metadata);
  std::string footer;
  thrift::write(footer, metadata);
  return bytes + footer + plain({static_cast<std::int32_t>(footer.size())}) + std::string(magic);
}

}  // namespace cleave::io::parquet::made
