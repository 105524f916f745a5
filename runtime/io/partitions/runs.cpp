#include "runtime/io/partitions/runs.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/columns/fields.hpp"
#include "runtime/columns/times.hpp"
#include "runtime/io/batch_wire.hpp"
#include "runtime/io/file_encoder.hpp"

namespace cleave::io {
namespace {

void put_count(std::string& bytes, std::uint64_t count) {
  bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
}

std::optional<std::uint64_t> take_count(std::string_view& bytes) {
  std::uint64_t count = 0;
  if (bytes.size() < sizeof count) return {};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&count), sizeof count));
  return count;
}

std::optional<std::string_view> take_counted(std::string_view& bytes) {
  const std::optional<std::uint64_t> size = take_count(bytes);
  if (!size || *size > bytes.size()) return {};
  return std::exchange(bytes, bytes.substr(*size)).substr(0, *size);
}

/// A batch's rows, with those that have the same keys together.
struct KeyRuns {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> ends;  ///< Of each run among them.
};

/// Gives each row a number that stands for the one that it had together with its `value_of`. Returns how many there
/// are.
template <class Value>
std::size_t refine_numbers(std::vector<std::uint32_t>& numbers, const columns::Column& column, auto value_of) {
  using Key = std::pair<std::uint64_t, Value>;
  boost::unordered_flat_map<Key, std::uint32_t> known;
  Key last;
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const Key key{std::uint64_t{numbers[row]} << 1 | std::uint64_t{column.is_null(row)}, value_of(row)};
    numbers[row] = row != 0 && key == last ? numbers[row - 1] : known.try_emplace(key, known.size()).first->second;
    last = key;
  }
  return known.size();
}

KeyRuns find_key_runs(const columns::Batch& batch, const std::vector<std::size_t>& keys) {
  std::vector<std::uint32_t> numbers(batch.rows);
  std::size_t count = 0;
  for (const std::size_t key : keys) {
    const columns::Column& column = batch.columns[key];
    const auto text = [&](std::size_t row) { return column.as<columns::Text>()[row].view(); };
    const auto bits = [&, width = columns::cell_width(column.type)](std::size_t row) -> std::uint64_t {
      if (width == sizeof(std::uint8_t)) return column.as<std::uint8_t>()[row];
      std::uint64_t value = 0;
      const std::byte* const cell = column.cells.get() + row * width;
      width == sizeof value ? std::memcpy(&value, cell, sizeof value) : std::memcpy(&value, cell, sizeof(float));
      return value;
    };
    count = column.type.scalar == ir::Scalar::Str ? refine_numbers<std::string_view>(numbers, column, text)
                                                  : refine_numbers<std::uint64_t>(numbers, column, bits);
  }
  KeyRuns runs{std::vector<std::uint32_t>(batch.rows), std::vector<std::uint32_t>(count)};
  for (const std::uint32_t number : numbers) ++runs.ends[number];
  std::exclusive_scan(runs.ends.begin(), runs.ends.end(), runs.ends.begin(), std::uint32_t{0});
  for (std::uint32_t row = 0; row < batch.rows; ++row) runs.rows[runs.ends[numbers[row]]++] = row;
  return runs;
}

class RunEncoder final : public Encoder {
 public:
  RunEncoder(const std::string& address, PathPattern pattern)
      : pattern_(std::move(pattern)),
        encoder_(make_encoder(address, pattern_.kept_fields())),
        holds_columns_(as_grouped(*encoder_) != nullptr) {}

  void encode(const columns::Batch& batch, std::string& bytes, std::vector<std::size_t>& ends) const override {
    const KeyRuns runs = find_key_runs(batch, pattern_.keys());
    columns::Batch kept{batch.rows};
    for (const std::size_t column : pattern_.kept()) kept.columns.push_back(batch.columns[column]);
    if (!std::ranges::is_sorted(runs.rows)) kept = columns::gather(kept, runs.rows);
    std::string text;
    std::vector<std::size_t> row_ends{0};
    if (!holds_columns_) encoder_->encode(kept, text, row_ends);
    std::string path;
    std::size_t first = 0;
    for (const std::size_t end : runs.ends) {
      path.clear();
      pattern_.append_path(path, batch, runs.rows[first]);
      if (holds_columns_) {
        text.clear();
        put_count(text, end - first);
        put_batch(text, columns::slice(kept, first, end - first));
      }
      const std::string_view rows =
          holds_columns_ ? text : std::string_view(text).substr(row_ends[first], row_ends[end] - row_ends[first]);
      if (const auto period = pattern_.period()) {
        put_count(bytes, static_cast<std::uint64_t>(columns::time_at(batch.columns[*period], runs.rows[first])));
      }
      for (const std::string_view part : {std::string_view(path), rows}) {
        put_count(bytes, part.size());
        bytes += part;
      }
      ends.push_back(bytes.size());
      first = end;
    }
  }

  [[nodiscard]] Framing framing() const override { return {}; }

 private:
  PathPattern pattern_;
  std::unique_ptr<Encoder> encoder_;
  bool holds_columns_;
};

}  // namespace

std::unique_ptr<Encoder> make_run_encoder(const std::string& address, PathPattern pattern) {
  return std::make_unique<RunEncoder>(address, std::move(pattern));
}

std::optional<PartitionRun> take_run(std::string_view& bytes, const PathPattern& pattern) {
  std::string_view rest = bytes;
  const std::optional<std::uint64_t> period = pattern.period() ? take_count(rest) : std::uint64_t{0};
  const std::optional<std::string_view> path = period ? take_counted(rest) : std::nullopt;
  const std::optional<std::string_view> rows = path ? take_counted(rest) : std::nullopt;
  if (!rows) return {};
  bytes = rest;
  return PartitionRun{*path, *rows, static_cast<std::int64_t>(*period)};
}

std::string seal_before(std::int64_t period) {
  std::string bytes;
  for (const std::int64_t count : {period, std::int64_t{0}, std::int64_t{0}}) {
    put_count(bytes, static_cast<std::uint64_t>(count));
  }
  return bytes;
}

struct RunJoiner::Columns {
  Columns(const std::string& address, const std::vector<ir::Field>& fields)
      : types(columns::types_of(fields)), encoder(address, fields) {}

  std::vector<ir::Type> types;
  FileEncoder encoder;
};

RunJoiner::RunJoiner(const std::string& address, const PathPattern& pattern) {
  const std::vector<ir::Field>& fields = pattern.kept_fields();
  if (as_grouped(*make_encoder(address, fields)) != nullptr) columns_ = std::make_unique<Columns>(address, fields);
}

RunJoiner::~RunJoiner() = default;

std::string RunJoiner::add(std::string rows) {
  if (!columns_) return rows;
  const auto owner = std::make_shared<const std::string>(std::move(rows));
  std::string bytes;
  std::string_view rest = *owner;
  while (!rest.empty()) {
    // Among many partitions a run has few rows.
    std::vector<columns::Batch> batches;
    for (std::size_t count = 0; !rest.empty() && count < columns::batch_rows; count += batches.back().rows) {
      const std::uint64_t run_rows = take_count(rest).value();
      batches.push_back(take_batch(rest, owner, columns_->types, run_rows));
    }
    bytes += columns_->encoder.add(columns::concatenate(batches));
  }
  return bytes;
}

std::string RunJoiner::finish() { return columns_ ? columns_->encoder.finish() : ""; }

}  // namespace cleave::io
