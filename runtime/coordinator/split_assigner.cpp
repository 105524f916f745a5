#include "runtime/coordinator/split_assigner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/columns/position.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/io/lent_memory.hpp"
#include "runtime/io/live/clocked_source.hpp"
#include "runtime/io/rejects.hpp"
#include "runtime/io/served_range.hpp"
#include "runtime/worker/reading/bundle_queue.hpp"

namespace cleave::worker {

SplitAssigner::SplitAssigner(CoordinatorContext& context, plan::StageId stage, std::unique_ptr<io::Source> source,
                             const io::Bindings& bindings, const io::Wake& wake)
    : context_(context),
      stage_(stage),
      input_number_(std::get<plan::Read>(context.plan.stages[stage].action).input),
      input_(context.plan.inputs[input_number_]),
      live_(io::is_live(bindings.sources[input_.rereads.value_or(input_number_)])),
      is_stored_(live_ && io::is_repeatable(bindings.sources[input_.rereads.value_or(input_number_)])),
      is_live_file_(live_ && io::connector_of(bindings.sources[input_number_]).info().scheme.empty()),
      first_shard_(context.layout.first(context.plan.stages[stage].location)),
      shards_(context.plan.locations[context.plan.stages[stage].location].shards),
      // Which rows a part has must not depend on how fast the shards are.
      fixed_turns_(std::ranges::any_of(bindings.sinks, io::names_folder)),
      supply_(std::move(source), bundle_request(context.plan, bindings, input_number_), wake, shards_,
              context.credit.splits),
      turns_(0, shards_, context.credit.splits, fixed_turns_),
      warnings_(input_.name, input_.fields, live_),
      starts_(live_),
      times_(input_.watermark) {}

InputMark SplitAssigner::mark() const {
  InputMark mark{.splits = confirmed_splits_, .starts = starts_.save(), .cursor = cursor_};
  times_.save(mark);
  return mark;
}

void SplitAssigner::restore(const InputMark& mark) {
  confirmed_splits_ = mark.splits;
  turns_ = Turns(mark.splits, shards_, context_.credit.splits, fixed_turns_);
  times_.restore(mark);
  cursor_ = mark.cursor;
  if (confirmed_splits_ != 0) warnings_.resume();
  starts_.restore(mark);
}

bool SplitAssigner::step() {
  if (!std::exchange(has_stepped_, true)) {
    if (io::Switchboard* const follower = context_.switchboards.follower_of(stage_)) {
      follower->follow_from(confirmed_splits_);
    }
  }
  bool worked = false;
  while (settle() || (!ended_ && (check_next_summary() || assign() || look_ahead()))) worked = true;
  send_orders();
  if (live_ && !ended_) advise_source();
  if (!ended_ && watermark() > announced_ && !context_.plan.stages[stage_].watermarks.empty()) {
    announced_ = watermark();
    worked = true;
    tell_shards(message::InputWatermark{stage_, watermark()});
  }
  if (ended_ || !is_spent() || (live_ && context_.defers_ends) || waits_to_end() || context_.reading_paused())
    return worked;
  if (const std::optional<std::string>& failure = supply_.failure()) {
    fail(confirmed_splits_ * io::split_positions, *failure);
  } else {
    if (!input_.rereads) warnings_.finish();
    end(Ending::Whole);
  }
  return true;
}

bool SplitAssigner::assign() {
  const std::optional<std::size_t> shard = turns_.owner();
  if (context_.held || gives_way_ || !shard) return false;
  std::optional<SplitSupply::Lot> lot = supply_.take();
  if (!lot) return false;
  std::vector<Arrived> arrived = take_arrivals(lot->sections);
  if (lot->sections.empty() && !lot->holder) return true;
  const std::int64_t number = turns_.next();
  turns_.advance();
  Pending& pending = pending_.emplace_back(Pending{.shard = *shard,
                                                   .skips_bad_rows = lot->skips.bad_rows,
                                                   .skips_late_rows = lot->skips.late_rows,
                                                   .arrived = std::move(arrived)});
  if (lot->holder) {
    order(*lot->holder, message::GivePiece{number, first_shard_ + *shard});
  } else if (!lot->sections.front().path.empty()) {
    pending.range = lot->sections.front();
  }
  const std::uint64_t bytes = io::bytes_of(lot->sections);
  context_.progress.launcher_data_bytes += bytes;
  if (io::Switchboard* const follower = context_.switchboards.follower_of(stage_)) {
    follower->note_dealt(number, lot->sections);
  }
  order(*shard, message::AssignSplit{number, std::move(lot->sections)});
  pending.is_trusted = may_trust(pending);
  if (pending.is_trusted) order(*shard, message::ConfirmSplit{turns_.pass(*shard)});
  // A message would copy these bytes again each time that it grew for another split.
  constexpr std::uint64_t large_bytes = std::uint64_t{64} << 10;
  if (bytes >= large_bytes) send_orders();
  return true;
}

/// That spares a request the way to the launcher and back. Its summary must still come before any failure of its rows,
/// so as to name them, and only the queues of one host keep that order.
bool SplitAssigner::may_trust(const Pending& pending) const {
  const bool is_from_sender = !pending.range && !pending.arrived.empty() && pending.arrived.front().arrival.sender != 0;
  const auto is_stamped = [](const Arrived& one) { return one.arrival.stamp.has_value(); };
  const bool needs_times = input_.watermark || std::ranges::any_of(pending.arrived, is_stamped);
  return is_from_sender && pending_.size() == 1 && !needs_times && context_.credit.splits > 1 && !context_.pause_rows &&
         !(context_.rejects && context_.rejects->full()) &&
         context_.mailbox.hosts_of({0, context_.layout.workers()}).size() == 1;
}

std::vector<SplitAssigner::Arrived> SplitAssigner::take_arrivals(std::vector<io::Split>& sections) {
  std::vector<Arrived> arrived;
  for (const io::Split& split : sections) {
    if (split.has_rows()) {
      arrived.push_back({split.arrival});
    } else if (Arrived mark{split.arrival, split.name, split.after}; arrived.empty() && pending_.empty()) {
      take_mark(mark);
    } else {
      (arrived.empty() ? pending_.back().arrived : arrived).push_back(std::move(mark));
    }
  }
  std::erase_if(sections, [](const io::Split& split) { return !split.has_rows(); });
  return arrived;
}

void SplitAssigner::take_mark(const Arrived& mark) {
  times_.take_mark(mark.arrival, mark.name);
  if (!mark.after.place.empty()) cursor_ = mark.after;
}

std::vector<message::SectionTimes> SplitAssigner::take_times(const std::vector<message::SectionSummary>& sections) {
  const std::vector<Arrived>& arrived = pending_.front().arrived;
  std::vector<message::SectionTimes> times;
  auto next = arrived.begin();
  for (const message::SectionSummary& section : sections) {
    const Arrived rows = next == arrived.end() ? Arrived() : *next++;
    times.push_back(times_.take_rows(rows.arrival, section));
    cursor_ = section.after;
    for (; next != arrived.end() && next->arrival.tidings != io::Tidings::Rows; ++next) take_mark(*next);
  }
  return times;
}

void SplitAssigner::advise_source() {
  io::Pace pace = times_.pace();
  const auto is_behind = [&](const Arrived& one) { return one.arrival.sender == pace.behind; };
  pace.behind_is_read = !pace.ahead.empty() && std::ranges::any_of(pending_, [&](const Pending& pending) {
    return std::ranges::any_of(pending.arrived, is_behind);
  });
  if (pace != advised_pace_) supply_.source().set_pace(advised_pace_.emplace(std::move(pace)));

  // What is overdue waits for more than this input, or cannot say how long. It is given time at the usual steps.
  const auto usual_step = [&] { return times_.newest_for(watermark()) + io::usual_clock_step.count(); };
  std::optional<std::int64_t> due;
  for (const auto& [worker, watermarks] : due_) {
    for (const std::int64_t awaited : watermarks) {
      due = std::min(due.value_or(INT64_MAX), awaited > watermark() ? times_.newest_for(awaited) : usual_step());
    }
  }
  if (std::exchange(advised_due_, due) != due) supply_.source().set_due(due);
}

void SplitAssigner::take(std::size_t shard, message::Due& due) { due_[shard] = std::move(due.watermarks); }

bool SplitAssigner::look_ahead() {
  if (context_.held) return false;
  return supply_.look_ahead(turns_,
                            [this](std::size_t shard, message::CutBundle cut) { order(shard, std::move(cut)); });
}

void SplitAssigner::receive(transport::Peer from, message::InputReport report) {
  const auto* const summary = std::get_if<message::Summary>(&report.report);
  const bool is_trusted =
      summary != nullptr && summary->number == confirmed_splits_ && !pending_.empty() && pending_.front().is_trusted;
  // What is said of a confirmed split counts even if the input has ended since.
  if (ended_ && !is_trusted && !std::holds_alternative<message::LateRows>(report.report)) return;
  std::visit([&](auto& one) { take(from - first_shard_, one); }, report.report);
}

void SplitAssigner::take(std::size_t shard, message::Summary& summary) {
  Pending& pending = pending_.at(static_cast<std::size_t>(summary.number - confirmed_splits_));
  if (!std::exchange(pending.parsed_once, true)) turns_.ask(shard);
  pending.summary = std::move(summary);
  if (pending.is_trusted) check_next_summary();
}

void SplitAssigner::take(std::size_t shard, message::Fetch& fetch) {
  const io::Split& range = pending_.at(static_cast<std::size_t>(fetch.number - confirmed_splits_)).range.value();
  if (!io::is_frame(range.path)) note_unseen(shard, range.name);
  std::string bytes = io::serve_range(range, fetch.begin, fetch.end);
  context_.progress.launcher_data_bytes += bytes.size();
  order(shard, message::Served{fetch.number, std::move(bytes)});
}

void SplitAssigner::take(std::size_t /*shard*/, message::Offer& offer) { supply_.receive(std::move(offer)); }

void SplitAssigner::take(std::size_t shard, message::Decline& decline) {
  note_unseen(shard, decline.file);
  supply_.receive(decline);
}

void SplitAssigner::note_unseen(std::size_t shard, const std::string& file) {
  if (!context_.progress.unseen_input) context_.progress.unseen_input = {first_shard_ + shard, file};
}

bool SplitAssigner::check_next_summary() {
  if (pending_.empty() || !pending_.front().summary) return false;
  Pending& pending = pending_.front();
  if (!pending.is_trusted && (context_.reading_paused() || (context_.rejects && context_.rejects->full())))
    return false;
  message::Summary summary = *std::exchange(pending.summary, std::nullopt);
  if (pending.range && !pending.range->first_line && summary.sections.at(0).extent.start != cursor_.value().offset) {
    order(pending.shard, message::CorrectStart{cursor_.value().offset});
    return true;
  }
  std::vector<message::SectionTimes> times = take_times(summary.sections);
  if (!pending.is_trusted) {
    order(pending.shard, message::ConfirmSplit{turns_.pass(pending.shard), pending.skips_late_rows, std::move(times)});
  }
  const bool skips_bad_rows = pending.skips_bad_rows;
  unsettled_.push_back({.skips_late_rows = pending.skips_late_rows});
  pending_.pop_front();
  ++confirmed_splits_;
  if (!input_.watermark) unsettled_.back().late_rows.emplace();
  for (message::SectionSummary& section : summary.sections) confirm(section, skips_bad_rows);
  return true;
}

void SplitAssigner::confirm(message::SectionSummary& section, bool skips_bad_rows) {
  const SectionStarts::Start& start = starts_.add(section);
  if (section.hashed) hashed_.push_back(*section.hashed);

  std::vector<io::BadRow>& bad = section.bad_rows;
  const auto last = std::ranges::find_if(bad, [&](const io::BadRow& row) { return row.fatal || !skips_bad_rows; });
  if (last != bad.end()) {
    fail(last->position, fmt::format("{}:{}: error: {}", *start.file, start.line + last->line, last->reason));
  }
  if (input_.rereads) return;
  context_.progress.bytes_read += section.bytes;
  context_.progress.rows_read += static_cast<std::uint64_t>(section.extent.records);
  warnings_.take(*start.file, start.line, section.extent.records, section.remarks,
                 last == bad.end() ? INT64_MAX : last->position);
  std::move(bad.begin(), last, std::back_inserter(unsettled_.back().bad_rows));
}

void SplitAssigner::take(std::size_t /*shard*/, message::LateRows& late) {
  Unsettled& split = unsettled_.at(unsettled_.size() - static_cast<std::size_t>(confirmed_splits_ - late.number));
  if (!late.rows.empty() && !split.skips_late_rows) {
    const io::BadRow& row = late.rows.front();
    fail(row.position, fmt::format("{}: error: {}", start_of(row).spot(row.position), row.reason));
    late.rows.clear();
  }
  split.late_rows = std::move(late.rows);
}

/// Counts the dropped rows that are known to count, and takes over those of the oldest unsettled split once its late
/// rows have been reported. False if it settled no split.
bool SplitAssigner::settle() {
  std::string lines = uncounted_.count_below(context_.limits.needed_below(stage_), context_.progress.dropped);
  if (!lines.empty() && context_.rejects) context_.rejects->write(std::move(lines));
  if (unsettled_.empty() || !unsettled_.front().late_rows) return false;
  const auto drop = [&](const io::BadRow& row, bool late) {
    const SectionStarts::Start& start = start_of(row);
    const std::int64_t first = late ? start.number_of(row.position) - row.line : start.line;
    const bool is_first = std::exchange(late ? context_.owes_first_late : context_.owes_first_bad, false);
    uncounted_.add(row.position, late, context_.rejects ? io::reject_line(*start.file, first, row) : "",
                   is_first ? first_skip_warning(fmt::format("{}:{}", *start.file, first + row.line),
                                                 late ? "late" : "bad", row.reason)
                            : "");
  };
  for (const io::BadRow& row : unsettled_.front().bad_rows) drop(row, false);
  for (const io::BadRow& row : unsettled_.front().late_rows.value()) drop(row, true);
  unsettled_.pop_front();
  return true;
}

const SectionStarts::Start& SplitAssigner::start_of(const io::BadRow& row) const {
  const SectionStarts::Start* const start = starts_.find(row.position);
  ensure(start != nullptr, "a split is remembered until it is settled");
  return *start;
}

void SplitAssigner::fail(std::int64_t position, std::string message) {
  context_.failures.push_back({stage_, false, first_reading(context_.plan, stage_), columns::position_bytes(position),
                               context_.plan.stages[stage_].span, std::move(message)});
  cut();
}

void SplitAssigner::cut() {
  if (!ended_) end(Ending::Cut);
}

void SplitAssigner::end(Ending ending) {
  ended_ = true;
  tell_shards(message::InputEnd{stage_, ending});
}

void SplitAssigner::send_orders() {
  for (auto& [shard, orders] : std::exchange(orders_, {})) {
    context_.mailbox.send(first_shard_ + shard, message::InputOrders{stage_, std::move(orders)});
  }
}

void SplitAssigner::tell_shards(const Envelope& envelope) {
  send_orders();
  context_.mailbox.broadcast(first_shard_, shards_, envelope);
}

std::optional<std::string> SplitAssigner::name_row(std::int64_t position) const {
  const SectionStarts::Start* const start = starts_.find(position);
  if (start == nullptr) return std::nullopt;
  return "at " + start->spot(position);
}

}  // namespace cleave::worker
