#include "runtime/io/connectors/library/frame_channel.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/sampling.hpp"
#include "runtime/io/split_queue.hpp"

namespace cleave::io {
namespace {

class FrameSource final : public Source {
 public:
  FrameSource(const arrow::Rows& rows, std::uint64_t row_bytes, const SourceRequest& request)
      : rows_(rows),
        path_(request.splitting == Splitting::Bytes ? "" : request.address.target()),
        skips_bad_rows_(request.address.option("bad") == "skip"),
        skips_late_rows_(request.address.option("late") == "skip"),
        layout_(rows.layout(skips_bad_rows_)),
        usual_rows_(usual_rows(row_bytes, request)),
        next_rows_(usual_rows_) {}

  std::optional<Split> next() override {
    while (!ended()) {
      const std::uint64_t count = std::min(next_rows_, rows_.count() - row_);
      arrow::Slicer slicer(rows_);
      slicer.add(row_, row_ + count);
      // Only now is it known how long the texts and lists are.
      const std::uint64_t own_bytes = slicer.bytes() - slicer.dictionary_bytes();
      const std::uint64_t enough = std::max(usual_split_bytes, slicer.dictionary_bytes());
      next_rows_ = std::clamp<std::uint64_t>(count * 2 * enough / (own_bytes + 1), 1, usual_rows_);
      if (count > 1 && own_bytes > 4 * enough) continue;
      row_ += count;
      Split split = slicer.finish(path_);
      split.layout = layout_;
      return split;
    }
    return {};
  }

  [[nodiscard]] bool ended() const override { return row_ == rows_.count(); }
  [[nodiscard]] bool skips_bad_rows() const override { return skips_bad_rows_; }
  [[nodiscard]] bool skips_late_rows() const override { return skips_late_rows_; }
  void stop() override {}

 private:
  /// A journal must get the same splits when its job is resumed, so those are always fine enough for faults.
  [[nodiscard]] std::uint64_t usual_rows(std::uint64_t row_bytes, const SourceRequest& request) const {
    constexpr std::uint64_t least_bytes = std::uint64_t{16} << 10;
    constexpr std::uint64_t splits = 64;
    constexpr std::uint64_t fine_splits = 256;
    const bool is_fine = request.rows || path_.empty();
    const std::uint64_t wanted =
        is_fine ? rows_.count() / fine_splits : std::max(rows_.count() / splits, least_bytes / row_bytes);
    std::uint64_t rows = std::min(wanted, usual_split_bytes / row_bytes);
    if (rows > columns::batch_rows) rows -= rows % columns::batch_rows;
    return std::clamp<std::uint64_t>(std::max(rows, rows_.longest_dictionary()), 1, split_positions / 2);
  }

  const arrow::Rows& rows_;
  const std::string path_;
  const bool skips_bad_rows_;
  const bool skips_late_rows_;
  const std::string layout_;
  const std::uint64_t usual_rows_;
  std::uint64_t next_rows_;
  std::uint64_t row_ = 0;
};

/// Some runs of rows, from the first to the last.
class FrameSample final : public ir::InputSample {
 public:
  FrameSample(const arrow::Rows& rows, const std::vector<ir::Field>& fields) : rows_(rows), fields_(fields) {}

  std::optional<double> rows() override { return static_cast<double>(rows_.count()); }
  ir::FieldSummary summary(std::size_t /*field*/) override { return {}; }

  const std::vector<ir::Constant>& values(std::size_t field) override {
    if (!batches_) batches_ = parse();
    const auto [found, is_new] = values_.try_emplace(field);
    if (!is_new) return found->second;
    for (const columns::Batch& batch : *batches_) append_constants(batch.columns[field], batch.rows, found->second);
    return found->second;
  }

 private:
  /// Whatever is wrong with the rows is left for the job to report.
  [[nodiscard]] std::vector<columns::Batch> parse() const try {
    constexpr std::uint64_t runs = 16;
    constexpr std::uint64_t run_rows = 128;
    constexpr std::uint64_t most_bytes = std::uint64_t{8} << 20;
    arrow::Slicer slicer(rows_);
    const std::uint64_t count = rows_.count();
    for (std::uint64_t run = 0; run < runs; ++run) {
      const std::uint64_t begin = count * run / runs;
      slicer.add(begin, std::min(begin + run_rows, count * (run + 1) / runs));
    }
    if (slicer.bytes() > most_bytes) return {};
    Split split = slicer.finish();
    split.layout = rows_.layout(true);
    return Parser(fields_).parse(split, 0).batches;
  } catch (const RunError&) {
    return {};
  }

  const arrow::Rows& rows_;
  const std::vector<ir::Field>& fields_;
  std::optional<std::vector<columns::Batch>> batches_;
  std::map<std::size_t, std::vector<ir::Constant>> values_;
};

}  // namespace

FrameChannel::FrameChannel(const std::string& input, const std::vector<arrow::Column>& columns,
                           std::vector<ir::Field> fields)
    : SourceChannel(frame_scheme),
      fields_(std::move(fields)),
      rows_(channel_name(input), arrow::match_fields(input, columns, fields_)) {
  std::uint64_t bytes = 0;
  for (const ir::Field& field : fields_) bytes += field.type.bytes();
  row_bytes_ = std::max(row_bytes_, bytes);
}

std::shared_ptr<ir::InputSample> FrameChannel::sample() const { return std::make_shared<FrameSample>(rows_, fields_); }

std::unique_ptr<Source> FrameChannel::open_source(const SourceRequest& request, Wake /*wake*/) {
  return std::make_unique<FrameSource>(rows_, row_bytes_, request);
}

}  // namespace cleave::io
