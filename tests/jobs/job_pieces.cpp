// A live job on channels in memory. They have no threads, so it is known when the job has done all that it can.

#include <algorithm>
#include <deque>
#include <fstream>
#include <memory>
#include <utility>

#include "cli/bench/live/recording.hpp"
#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/sink.hpp"
#include "tests/jobs/job.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

/// A file's rows on their way into a channel.
class Feeder {
 public:
  Feeder(const ir::Input& input, const std::string& source) : channel_(input.name, input.fields) {
    bench::live::read_rows(input, source, [&](columns::Batch batch) {
      if (batch.rows != 0) unsent_.push_back(std::move(batch));
      return true;
    });
  }

  io::InputChannel& channel() { return channel_; }
  [[nodiscard]] bool has_rows() const { return !unsent_.empty(); }

  void send(std::size_t most_rows) {
    columns::Batch& next = unsent_.front();
    const std::size_t rows = std::min(most_rows, next.rows);
    channel_.append(columns::slice(next, 0, rows));
    next = columns::slice(next, rows, next.rows - rows);
    if (next.rows == 0) unsent_.pop_front();
  }

 private:
  io::InputChannel channel_;
  std::deque<columns::Batch> unsent_;
};

/// The text that a file would hold of a channel's rows.
class Collector {
 public:
  Collector(const ir::Output& output, const std::string& file)
      : channel_(output.fields, [] {}),
        encoder_(io::make_encoder(file, output.fields)),
        text_(encoder_->framing().header) {}

  [[nodiscard]] const std::string& target() const { return channel_.target(); }
  [[nodiscard]] const std::string& text() const { return text_; }

  bool collect() {
    std::vector<std::size_t> ends;
    const std::vector<columns::Batch> batches = channel_.take();
    for (const columns::Batch& batch : batches) encoder_->encode(batch, text_, ends);
    return !batches.empty();
  }

 private:
  io::OutputChannel channel_;
  std::unique_ptr<io::Encoder> encoder_;
  std::string text_;
};

}  // namespace

Outcome Job::run_in_pieces(const Trial& trial, std::map<std::string, std::string>& unclosed) const {
  const plan::Plan compiled = compile(trial);
  return observe([&](const io::Bindings& files) {
    io::Bindings bindings{.rejects = files.rejects};
    bindings.batch_rows = trial.batch_rows;
    std::deque<Feeder> feeders;
    std::deque<Collector> collectors;
    for (std::size_t at = 0; at < sources_.size(); ++at) {
      const std::string& target = feeders.emplace_back(graph_.inputs[at], sources_[at]).channel().target();
      bindings.sources.push_back(bench::live::live_address(target, sources_[at]));
    }
    for (std::size_t at = 0; at < files.sinks.size(); ++at)
      bindings.sinks.push_back(collectors.emplace_back(graph_.outputs[at], files.sinks[at]).target());

    Random random(trial.seed);
    const auto largest_piece = random.pick<std::size_t>({2, 10, 50});
    const auto feed = [&](bool idle) {
      bool worked = false;
      for (Collector& collector : collectors) worked |= collector.collect();
      if (std::ranges::any_of(feeders, &Feeder::has_rows)) {
        Feeder& feeder = feeders[random.below(feeders.size())];
        if (feeder.has_rows()) feeder.send(1 + random.below(largest_piece));
        return true;
      }
      if (worked || !idle || feeders.front().channel().closed()) return worked;
      for (std::size_t at = 0; at < collectors.size(); ++at) unclosed[graph_.outputs[at].name] = collectors[at].text();
      for (Feeder& feeder : feeders) feeder.channel().close();
      return true;
    };
    const Simulated result = simulate(compiled, bindings, trial.credit, trial.seed, {.feed = feed});
    for (std::size_t at = 0; at < collectors.size(); ++at) {
      collectors[at].collect();
      std::ofstream(files.sinks[at], std::ios::binary) << collectors[at].text();
    }
    return result.dropped.value();
  });
}

}  // namespace cleave::tests
