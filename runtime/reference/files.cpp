#include "runtime/reference/files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/io/parser.hpp"
#include "runtime/io/rejects.hpp"
#include "runtime/io/warnings.hpp"
#include "runtime/reference/arrivals.hpp"
#include "runtime/reference/cancellation.hpp"
#include "runtime/reference/cells.hpp"

namespace cleave::reference {

/// Turns the splits of one input, taken in order, into its stream.
class Files::Reading {
 public:
  /// A row that was passed over.
  struct Reject {
    std::size_t rows_before;  ///< The good ones.
    bool late;
    std::string line;  ///< For `--rejects`.
  };

  Reading(const ir::Input& input, const io::Source& source, ir::NodeId node, bool wants_texts)
      : source_(source),
        parser_(input.fields),
        warnings_(input.name, input.fields, false),
        node_(node),
        wants_texts_(wants_texts),
        arrivals_(input) {
    if (input.watermark) parser_.watch_time(input.watermark->field);
  }

  void take(const io::Split& split) {
    arrivals_.take(split.arrival);
    if (!split.has_rows()) return;
    if (split.first_line) {
      files_.push_back({split.name, split.counts_records});
      line_ = *split.first_line;
      record_ = 1;
    }
    ensure(!files_.empty(), "an input starts with the first block of a file");
    const bool guessed = !split.path.empty() && !split.first_line;
    io::ParsedSplit parsed = parser_.parse(split, 0, guessed ? std::optional(stop_) : std::nullopt);
    const auto last =
        std::ranges::find_if(parsed.bad_rows, [&](auto& bad) { return bad.fatal || !source_.skips_bad_rows(); });
    const bool stops = last != parsed.bad_rows.end();
    warnings_.take(split.name, line_, parsed.extent.records, parsed.remarks, stops ? last->position : INT64_MAX);
    const std::int64_t first_number = split.counts_records ? record_ : line_;
    std::vector<io::BadRow> late_rows;
    const std::size_t rows_before = stream_.rows.size();
    std::vector<std::int64_t> good_positions;

    for (const columns::Batch& batch : parsed.batches) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        const std::int64_t position = batch.position->as<std::int64_t>()[row];
        if (stops && position >= last->position) break;
        const Spot spot{files_.size() - 1, first_number + position};
        Values values = row_of(batch, row);
        if (std::optional<std::string> late = arrivals_.judge(values); !late) {
          stream_.rows.push_back({std::move(values), next_position()});
          spots_.push_back(spot);
          good_positions.push_back(position);
        } else if (source_.skips_late_rows()) {
          late_rows.push_back({position, position, std::move(*late)});
        } else {
          fail(fmt::format("{}: error: {}", name(files_, spot), *late));
          break;
        }
      }
      if (failed()) break;
    }
    if (stops && !failed()) fail(fmt::format("{}:{}: error: {}", split.name, line_ + last->line, last->reason));
    std::multimap<std::int64_t, Reject> rejects;
    const auto list = [&](std::span<io::BadRow> rows, std::int64_t first_line, bool late) {
      if (wants_texts_) parser_.copy_texts(split, 0, parsed.extent, rows);
      for (const io::BadRow& row : rows) {
        const std::size_t good = std::ranges::lower_bound(good_positions, row.position) - good_positions.begin();
        rejects.emplace(row.position, Reject{rows_before + good, late,
                                             wants_texts_ ? io::reject_line(split.name, first_line, row) : ""});
      }
    };
    list({parsed.bad_rows.begin(), last}, line_, false);
    list(late_rows, first_number, true);
    line_ += parsed.extent.lines;
    record_ += parsed.extent.records;
    stop_ = parsed.extent.stop;
    for (auto& [position, reject] : rejects) rejects_.push_back(std::move(reject));
  }

  void fail(std::string message) { stream_.fail({node_, next_position(), {}, std::move(message)}); }
  [[nodiscard]] bool failed() const { return stream_.cut; }

  [[nodiscard]] bool ended() const { return ended_ || failed(); }
  [[nodiscard]] std::size_t rows() const { return stream_.rows.size(); }
  std::vector<Reject>& rejects() { return rejects_; }

  void end() {
    warnings_.finish();
    ended_ = true;
  }

  /// The rows so far. Unless it `keeps` them, nothing more can be read.
  Stream stream(bool keeps) {
    const bool truncated = !ended();
    Stream stream = keeps ? stream_ : std::move(stream_);
    auto locate = [files = files_, spots = keeps ? spots_ : std::move(spots_)](std::int64_t row) {
      return "at " + name(files, spots[row]);
    };
    stream.origin = std::make_shared<Origin>(Origin{node_, std::move(locate)});
    if (truncated) stream.cut = stream.truncated = true;
    return stream;
  }

 private:
  struct File {
    std::string name;
    bool counts_records;
  };
  /// Where a row came from: a line or a record of a file.
  struct Spot {
    std::size_t file;
    std::int64_t number;
  };

  static std::string name(const std::vector<File>& files, Spot spot) {
    const File& file = files[spot.file];
    return fmt::format("{}{}{}", file.name, file.counts_records ? ", record " : ":", spot.number);
  }

  [[nodiscard]] Position next_position() const { return {static_cast<std::int64_t>(stream_.rows.size())}; }

  const io::Source& source_;
  io::Parser parser_;
  io::Warnings warnings_;
  ir::NodeId node_;
  bool wants_texts_;
  Arrivals arrivals_;
  Stream stream_;
  std::vector<File> files_;
  std::vector<Spot> spots_;
  std::vector<Reject> rejects_;
  bool ended_ = false;
  // Where the next split starts.
  std::int64_t line_ = 1;
  std::int64_t record_ = 1;
  std::uint64_t stop_ = 0;
};

Files::Files(const ir::Graph& graph, const io::Bindings& bindings) : graph_(graph), outputs_(graph.outputs.size()) {
  io::protect_inputs(bindings);
  const io::Wake wake = bell_.wake();
  std::vector<io::SinkRequest> requests;
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    requests.push_back({bindings.sinks[output], graph.outputs[output].fields});
    encoders_.emplace_back(requests.back().address, requests.back().fields);
  }
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    sources_.push_back(io::open_source(bindings.sources[input], graph.inputs[input].fields, bindings.batch_rows, wake));
  }
  sinks_ = io::open_sinks(requests, wake);
  if (!bindings.rejects.empty()) rejects_sink_ = io::open_plain_sink(bindings.rejects, wake);
}

Files::~Files() = default;

Stream Files::read(std::size_t input, ir::NodeId node, std::size_t wanted_rows) {
  io::Source& source = *sources_[input];
  std::unique_ptr<Reading>& reading = readings_[input];
  if (!reading) reading = std::make_unique<Reading>(graph_.inputs[input], source, node, rejects_sink_ != nullptr);
  try {
    while (!reading->ended() && reading->rows() < wanted_rows) {
      Cancellation::check();
      const std::optional<io::Split> split = bell_.next(source);
      split ? reading->take(*split) : reading->end();
    }
  } catch (const RunError& unreadable) {
    reading->fail(unreadable.what());
  }
  return reading->stream(wanted_rows != all_rows);
}

void Files::limit(std::size_t input, std::size_t rows) {
  std::erase_if(readings_.at(input)->rejects(),
                [&](const Reading::Reject& reject) { return reject.rows_before >= rows; });
}

io::Dropped Files::flush(std::vector<io::FailedRow> failed) {
  io::Dropped dropped{.failed = failed.size()};
  std::string rejects;
  for (const auto& [input, reading] : readings_) {
    for (const Reading::Reject& reject : reading->rejects()) {
      ++(reject.late ? dropped.late : dropped.skipped);
      rejects += reject.line;
    }
  }
  std::ranges::sort(failed);
  for (const io::FailedRow& row : failed) rejects += row.line;
  for (std::size_t output = 0; output < sinks_.size(); ++output) {
    for (std::span<const Row> rest = outputs_[output]; !rest.empty();) {
      Cancellation::check();
      const std::span<const Row> rows = rest.first(std::min(rest.size(), columns::batch_rows));
      rest = rest.subspan(rows.size());
      bell_.write(*sinks_[output], encoders_[output].add(batch_of(graph_.outputs[output].fields, rows)));
    }
    bell_.write(*sinks_[output], encoders_[output].finish());
    bell_.drain(*sinks_[output]);
  }
  if (rejects_sink_) {
    bell_.write(*rejects_sink_, std::move(rejects));
    bell_.drain(*rejects_sink_);
  }
  return dropped;
}

void Files::commit() {
  if (rejects_sink_) rejects_sink_->commit();
  for (const std::unique_ptr<io::Sink>& sink : sinks_) sink->commit();
}

}  // namespace cleave::reference
