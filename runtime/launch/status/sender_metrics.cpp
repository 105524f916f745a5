#include "runtime/launch/status/sender_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <tuple>

namespace cleave::launch {
namespace {

using worker::SenderProgress;

/// Of each input.
constexpr std::size_t max_listed_senders = 32;

/// The labels of an input or of a sender, and its figures.
struct Series {
  std::string labels;
  bool is_timed = false;  ///< Its watermark is a time, and not an integer.
  std::optional<std::int64_t> watermark{};
  std::optional<std::int64_t> lag{};
  std::optional<std::uint64_t> backlog{};
  std::size_t senders = 1;
  std::size_t idle = 0;
};

/// First those that hold back the input's watermark the most. One that has sent no row holds it back altogether.
std::vector<SenderProgress> furthest_behind(const std::vector<SenderProgress>& senders) {
  const auto delay = [](const SenderProgress& sender) {
    return std::tuple(!sender.idle, !sender.watermark, sender.lag, sender.backlog, ~sender.number);
  };
  std::vector<SenderProgress> listed(std::min(senders.size(), max_listed_senders));
  std::ranges::partial_sort_copy(senders, listed, std::ranges::greater(), delay, delay);
  return listed;
}

Series series_of(const ir::Input& input, const worker::InputProgress& progress) {
  Series all{.labels = "input=" + label_value(input.name),
             .is_timed = input.watermark && input.fields[input.watermark->field].type.scalar == ir::Scalar::Time,
             .watermark = progress.watermark,
             .senders = progress.senders.size()};
  if (input.watermark) all.lag = 0;
  for (const SenderProgress& sender : progress.senders) {
    if (all.lag && !sender.idle) all.lag = std::max(*all.lag, sender.lag);
    if (sender.backlog) all.backlog = all.backlog.value_or(0) + *sender.backlog;
    all.idle += sender.idle ? 1 : 0;
  }
  return all;
}

Series series_of(const Series& input, const SenderProgress& sender) {
  return {.labels = fmt::format(R"({},sender="{}",name={})", input.labels, sender.number, label_value(sender.name)),
          .is_timed = input.is_timed,
          .watermark = sender.watermark,
          .lag = sender.watermark ? std::optional(sender.lag) : std::nullopt,
          .backlog = sender.backlog,
          .idle = sender.idle ? 1U : 0U};
}

/// Two families: one in seconds for times, and one for integers.
void add_in_units(Exposition& out, const std::string& name, std::string_view help, const std::vector<Series>& all,
                  std::optional<std::int64_t> Series::* field) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const bool timed : {true, false}) {
    out.family(timed ? name + "_seconds" : name, help);
    for (const Series& series : all) {
      const std::int64_t value = (series.*field).value_or(Limits::min());
      if (series.is_timed != timed || value == Limits::min() || value == Limits::max()) continue;
      out.sample(series.labels, static_cast<double>(value) / (timed ? 1e6 : 1));
    }
  }
}

void add_progress(Exposition& out, const std::string& kind, const std::vector<Series>& all) {
  add_in_units(out, kind + "_watermark", "What the " + kind + " has promised that no later row is before.", all,
               &Series::watermark);
  add_in_units(out, kind + "_lag", "How far the " + kind + " is behind the sender that has come furthest.", all,
               &Series::lag);
  out.family(kind + "_backlog_messages", "The messages that wait for the " + kind + " at the broker.");
  for (const Series& series : all) {
    if (series.backlog) out.sample(series.labels, *series.backlog);
  }
}

}  // namespace

void add_sender_metrics(Exposition& out, const std::vector<ir::Input>& inputs,
                        const std::vector<worker::InputProgress>& live_inputs) {
  if (live_inputs.empty()) return;
  std::vector<Series> of_inputs;
  std::vector<Series> of_senders;
  for (const worker::InputProgress& progress : live_inputs) {
    const Series& input = of_inputs.emplace_back(series_of(inputs.at(progress.input), progress));
    for (const SenderProgress& sender : furthest_behind(progress.senders)) {
      of_senders.push_back(series_of(input, sender));
    }
  }
  out.family("input_senders", "The clients or partitions of a live input.");
  for (const Series& input : of_inputs) out.sample(input.labels, input.senders);
  out.family("input_idle_senders", "Those that have been silent too long to hold back its watermark.");
  for (const Series& input : of_inputs) out.sample(input.labels, input.idle);
  add_progress(out, "input", of_inputs);
  out.family("sender_idle", "Whether a sender has been silent too long to hold back the watermark.");
  for (const Series& sender : of_senders) out.sample(sender.labels, sender.idle);
  add_progress(out, "sender", of_senders);
}

}  // namespace cleave::launch
