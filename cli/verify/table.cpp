#include "cli/verify/table.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/io/parser.hpp"
#include "runtime/io/system.hpp"

namespace cleave::cli {

columns::Batch read_table(const std::string& address, const std::vector<ir::Field>& fields) {
  io::Bell bell;
  const std::unique_ptr<io::Source> source =
      io::open_source(address, fields, std::nullopt, bell.wake(), std::nullopt, io::Splitting::Bytes);
  io::Parser parser(fields);
  std::vector<columns::Batch> batches;
  std::int64_t line = 1;
  while (const std::optional<io::Split> split = bell.next(*source)) {
    line = split->first_line.value_or(line);
    io::ParsedSplit parsed = parser.parse(*split, 0);
    for (const io::BadRow& bad : parsed.bad_rows) {
      if (bad.fatal || !source->skips_bad_rows()) io::fail_at(split->name, line + bad.line, bad.reason);
    }
    line += parsed.extent.lines;
    for (columns::Batch& batch : parsed.batches) batches.push_back({batch.rows, std::move(batch.columns)});
  }
  return batches.empty() ? columns::Batch() : columns::concatenate(batches);
}

TableFile::TableFile(const std::string& address, const std::vector<ir::Field>& fields)
    : encoder_(address, fields), sink_(std::move(io::open_sinks({{address, fields}}, bell_.wake()).front())) {}

void TableFile::write(const columns::Batch& table) {
  for (std::size_t first = 0; first < table.rows; first += columns::batch_rows) {
    bell_.write(*sink_, encoder_.add(columns::slice(table, first, std::min(columns::batch_rows, table.rows - first))));
  }
  bell_.write(*sink_, encoder_.finish());
  bell_.drain(*sink_);
}

}  // namespace cleave::cli
