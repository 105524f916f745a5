#include "runtime/io/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/filters/value_range.hpp"
#include "runtime/io/parser.hpp"
#include "runtime/io/source.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t sampled_rows = 1024;
constexpr std::size_t sampled_files = 4;
/// A text file is parsed in so many places, from its start to its end.
constexpr std::uint64_t sampled_runs = 16;
constexpr std::uint64_t sampled_bytes_per_row = 128;
/// A guess at how much larger a packed file's contents are.
constexpr double unpacked_per_stored_byte = 4;

struct FirstSplit {
  std::optional<Split> split;
  bool is_all = false;
};

/// Splits the file in this thread, until it is known whether a second split follows.
FirstSplit cut_first_split(const Storage& storage, const SourceRequest& request, const std::string& path) {
  FirstSplit first;
  SplitQueue queue(false, [&] {
    if (first.split) throw SplitWriter::Declined();
    first.split = queue.pop();
  });
  OpenFile file = storage.open(request.address, path, queue.end(), queue.stop());
  try {
    SplitWriter writer(request, path, file, Cursor::numbered(0), queue, SplitWriter::Goal::Splits);
    choose_file_format(request.address, path).split(writer);
    first.is_all = true;
  } catch (const SplitWriter::Declined&) {
    first.is_all = false;
  }
  return first;
}

/// Some parsed rows of a file of any format. Their number in the file follows from their bytes.
class ParsedSample final : public ir::InputSample {
 public:
  ParsedSample(const Storage& storage, const SourceRequest& request, const std::string& path, std::uint64_t bytes)
      : parser_(request.fields) {
    FirstSplit first = cut_first_split(storage, request, path);
    if (!first.split) {
      rows_ = 0;
      return;
    }
    Split& split = *first.split;
    const bool is_range = !split.path.empty();
    const auto stored = static_cast<double>(bytes - (is_range ? split.begin : 0));
    if (is_range && choose_file_format(request.address, path).info().is_text) {
      parse_runs(split, bytes, *request.rows * sampled_bytes_per_row);
    } else {
      parse(split);
    }
    if (parsed_bytes_ == 0) return;
    const double contents = is_stored_plainly(request.address, path) ? stored : stored * unpacked_per_stored_byte;
    rows_ = first.is_all && !is_range ? records_ : records_ * std::max(contents / parsed_bytes_, 1.0);
  }

  std::optional<double> rows() override { return rows_; }
  ir::FieldSummary summary(std::size_t /*field*/) override { return {}; }

  const std::vector<ir::Constant>& values(std::size_t field) override {
    const auto [found, is_new] = values_.try_emplace(field);
    if (!is_new) return found->second;
    for (const columns::Batch& batch : batches_) append_constants(batch.columns[field], batch.rows, found->second);
    return found->second;
  }

 private:
  void parse_runs(Split split, std::uint64_t end, std::uint64_t budget) {
    const std::uint64_t begin = split.begin;
    const std::uint64_t runs = end - begin <= budget ? 1 : sampled_runs;
    const std::uint64_t length = std::min(end - begin, budget / runs);
    for (std::uint64_t run = 0; run < runs; ++run) {
      split.begin = begin + (run == 0 ? 0 : (end - begin - length) / (runs - 1) * run);
      split.end = split.begin + length;
      parse(split, 2 * sampled_rows / runs);
      split.first_line.reset();
    }
  }

  /// Counts all its rows, and keeps the first.
  void parse(const Split& split, std::size_t kept = 2 * sampled_rows) {
    ParsedSplit parsed = parser_.parse(split, 0);
    if (parsed.stopped) return;
    records_ += static_cast<double>(parsed.extent.records);
    parsed_bytes_ +=
        static_cast<double>(split.path.empty() ? split.bytes.size() : parsed.extent.stop - parsed.extent.start);
    for (const columns::Batch& batch : parsed.batches) {
      if (kept == 0) break;
      batches_.push_back(columns::slice(batch, 0, std::min(batch.rows, kept)));
      kept -= batches_.back().rows;
    }
  }

  Parser parser_;
  std::vector<columns::Batch> batches_;
  double records_ = 0;
  double parsed_bytes_ = 0;
  std::optional<double> rows_;
  std::map<std::size_t, std::vector<ir::Constant>> values_;
};

/// The samples of a few of an input's files, taken together.
class SourceSample final : public ir::InputSample {
 public:
  SourceSample(std::string address, std::vector<ir::Field> fields)
      : address_(std::move(address)), fields_(std::move(fields)) {}

  std::optional<double> rows() override {
    open();
    return rows_;
  }

  ir::FieldSummary summary(std::size_t field) override {
    open();
    if (files_.empty()) return {};
    ir::FieldSummary all = files_.front()->summary(field);
    for (std::size_t file = 1; file < files_.size(); ++file) {
      const std::optional<ir::ValueSpan> span = files_[file]->summary(field).span;
      if (!span || !all.span) return {.text_bytes = all.text_bytes};
      all.span = {std::min(all.span->least, span->least), std::max(all.span->greatest, span->greatest)};
      all.distinct.reset();
    }
    return all;
  }

  const std::vector<ir::Constant>& values(std::size_t field) override {
    open();
    if (files_.size() == 1) return files_.front()->values(field);
    const auto [found, is_new] = values_.try_emplace(field);
    std::vector<ir::Constant>& all = found->second;
    for (std::size_t file = 0; is_new && file < files_.size(); ++file) {
      const std::vector<ir::Constant>& more = files_[file]->values(field);
      if (more.empty()) return all = {};
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }

 private:
  /// Whatever is wrong with the input is left for the job to report, in its place among the failures.
  void open() try {
    if (std::exchange(opened_, true)) return;
    SourceRequest request{Address(address_), fields_};
    const Storage* const storage = storage_of(request.address.target());
    if (storage == nullptr || storage->info().remote || request.address.live()) return;
    const std::optional<StoredSize> size = storage->measure(request.address);
    if (!size) return;
    check_source(address_, fields_);
    const std::vector<std::string> paths = storage->list(request.address);
    const std::size_t count = std::min(paths.size(), sampled_files);
    request.rows = sampled_rows / std::max<std::size_t>(count, 1);
    double rows = 0;
    double bytes = 0;
    for (std::size_t at = 0; at < count; ++at) {
      const std::string& path = paths[at == 0 ? 0 : at * (paths.size() - 1) / (count - 1)];
      std::error_code error;
      const std::uint64_t stored = std::filesystem::file_size(path, error);
      std::unique_ptr<ir::InputSample> file = error ? nullptr : sample_file(*storage, request, path, stored);
      const std::optional<double> its_rows = file ? file->rows() : std::nullopt;
      if (!its_rows) continue;
      rows += *its_rows;
      bytes += static_cast<double>(stored);
      if (*its_rows > 0) files_.push_back(std::move(file));
    }
    if (bytes > 0) rows_ = rows * static_cast<double>(size->bytes) / bytes;
  } catch (const ProgramError&) {
    files_.clear();
  } catch (const RunError&) {
    files_.clear();
  }

  static std::unique_ptr<ir::InputSample> sample_file(const Storage& storage, const SourceRequest& request,
                                                      const std::string& path, std::uint64_t bytes) {
    const auto* const format = dynamic_cast<const SelfDescribing*>(&choose_file_format(request.address, path));
    if (format == nullptr) return std::make_unique<ParsedSample>(storage, request, path, bytes);
    if (!is_stored_plainly(request.address, path)) return nullptr;
    const Event never;
    OpenFile file = storage.open(request.address, path, never, never);
    file.bytes.reset();
    return file.plain_bytes == 0 ? nullptr : format->sample(request, path, std::move(file), *request.rows);
  }

  std::string address_;
  std::vector<ir::Field> fields_;
  bool opened_ = false;
  std::optional<double> rows_;
  std::vector<std::unique_ptr<ir::InputSample>> files_;
  std::map<std::size_t, std::vector<ir::Constant>> values_;
};

}  // namespace

std::shared_ptr<ir::InputSample> sample_source(std::string address, std::vector<ir::Field> fields) {
  return std::make_shared<SourceSample>(std::move(address), std::move(fields));
}

void append_constants(const columns::Column& column, std::size_t rows, std::vector<ir::Constant>& to) {
  if (column.type.is_array()) return;
  for (std::size_t row = 0; row < rows; ++row) {
    ValueRange cell = range_of(column, row);
    if (cell.least) {
      std::visit([&](auto& value) { to.emplace_back(std::move(value)); }, *cell.least);
    } else {
      to.push_back(column.is_null(row) ? ir::Constant() : ir::Constant(std::nan("")));
    }
  }
}

}  // namespace cleave::io
