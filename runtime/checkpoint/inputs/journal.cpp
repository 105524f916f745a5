#include "runtime/checkpoint/inputs/journal.hpp"

#include "runtime/checkpoint/inputs/entry_log.hpp"
#include "runtime/checkpoint/log.hpp"
#include "runtime/checkpoint/relay.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/live/time_options.hpp"
#include "runtime/io/text/relayout.hpp"

namespace cleave::checkpoint {

/// A cursor's number is a position in the log. Its `offset` is unused, since the split assigner may replace it.
struct Journal::State {
  using Entry = JournalEntry;

  class Reader final : public io::Source {
   public:
    Reader(State& state, std::uint64_t position, std::optional<std::uint64_t> until)
        : state_(state), position_(position), until_(until) {}
    ~Reader() override { state_.relay.aim({}); }

    std::optional<io::Split> next() override {
      if (is_at_limit()) return {};
      std::optional<Entry> entry = state_.entry_at(position_);
      if (!entry || entry->kind == Entry::Kind::End) return {};
      if (entry->kind == Entry::Kind::Failure) throw RunError(entry->failure);
      entry->split.after = io::Cursor::numbered(position_);
      if (position_ <= state_.opened_at && entry->split.has_rows()) fit_to_options(entry->split);
      return std::move(entry->split);
    }

    [[nodiscard]] bool ended() const override { return is_at_limit() || state_.ends_at(position_); }
    [[nodiscard]] bool skips_bad_rows() const override {
      return state_.skips_bad || position_ <= state_.rules.skips_bad_until;
    }
    [[nodiscard]] bool skips_late_rows() const override {
      return state_.skips_late || position_ <= state_.rules.skips_late_until;
    }

    void stop() override {
      if (!until_) state_.stop();
    }

    [[nodiscard]] io::Backlogs backlogs() const override {
      return state_.source ? state_.source->backlogs() : io::Backlogs();
    }

    bool expects_rows() override { return state_.source && state_.source->expects_rows(); }

    void set_pace(const io::Pace& pace) override {
      if (state_.source) state_.source->set_pace(pace);
    }

    void set_due(std::optional<std::int64_t> time) override {
      if (state_.source) state_.source->set_due(time);
    }

   private:
    [[nodiscard]] bool is_at_limit() const { return until_ && position_ >= *until_; }

    /// For a split that an earlier run journalled.
    void fit_to_options(io::Split& split) const {
      if (position_ >= state_.rules.cured_from && position_ <= state_.rules.cured_until) {
        split.layout = io::with_options_of(state_.address, state_.fields, split.layout);
        if (split.path.empty()) split.bytes = io::with_encoding_of(state_.address, std::move(split.bytes));
      }
      // Unless bad rows were skipped, one that was too far ahead of the clock has stopped the job.
      if (position_ > state_.rules.skips_bad_until) state_.times.widen(split.arrival);
      split.layout = io::skipping_bad_rows(std::move(split.layout), skips_bad_rows());
    }

    State& state_;
    std::uint64_t position_;
    std::optional<std::uint64_t> until_;
  };

  State(const std::filesystem::path& folder, const std::string& name, const std::string& text, bool resume)
      : path(folder / name), address(text), starts_over(checkpoint::starts_over(text)), log(folder, name, resume) {}

  void stop() {
    stopped = true;
    if (source) source->stop();
  }

  void add_to(Tally& sum, io::Split& split, std::uint64_t size) const {
    if (!split.has_rows()) return;
    const bool skipped_bad = rules.began_skipping_bad.value_or(skips_bad);
    std::string layout = std::exchange(split.layout, io::skipping_bad_rows(split.layout, skipped_bad));
    sum.add(split, size);
    split.layout = std::move(layout);
  }

  /// Moves the position past a split.
  std::optional<Entry> entry_at(std::uint64_t& position) {
    if (broken) std::rethrow_exception(broken);
    if (!catch_up() || end == position) return {};
    std::optional<Entry> entry;
    std::uint64_t after = 0;
    if (position < log.end()) {
      after = position;
      entry = entries.read(after);
      if (broker != nullptr) broker->locate(entry->split, address);
    } else {
      entry = take();
      after = log.end();
    }
    if (entry && entry->kind == Entry::Kind::Split) position = after;
    return entry;
  }

  bool ends_at(std::uint64_t position) {
    if (source && !broken && !refed && !held && source->ended()) take();
    return !refed && end == position;
  }

  /// Journals what the real source has next.
  std::optional<Entry> take() {
    Entry entry;
    try {
      if (auto split = held ? std::exchange(held, {}) : source->next()) {
        entry.split = std::move(*split);
        if (starts_over) add_to(tally, entry.split, size_of(entry.split));
      } else if (source->ended() && (stopped || reopens)) {
        if (keep_clock()) relay.wake();
        end = log.end();
        source.reset();
        return {};
      } else if (source->ended()) {
        entry.kind = Entry::Kind::End;
      } else {
        return {};
      }
    } catch (const RunError& error) {
      entry.kind = Entry::Kind::Failure;
      entry.failure = error.what();
    }
    entry.tally = tally;
    if (entry.split.arrival.tidings == io::Tidings::Clock) return unlogged_clock = std::move(entry);
    // A reader finds the end only once it has passed that mark.
    if (keep_clock() && entry.kind == Entry::Kind::End) relay.wake();
    const std::uint64_t start = log.end();
    append(entry);
    if (entry.kind == Entry::Kind::End) end = start;
    if (entry.kind != Entry::Kind::Split) source.reset();
    return entry;
  }

  bool keep_clock() {
    std::optional<Entry> entry = std::exchange(unlogged_clock, {});
    if (entry) append(*entry);
    return entry.has_value();
  }

  void append(Entry& entry) try {
    if (broker == nullptr) return entries.append(entry);
    Entry note = note_of(entry);
    entries.append(note);
  } catch (const RunError&) {
    // No later attempt may go on past the split that was lost.
    broken = std::current_exception();
    throw;
  }

  /// A broker keeps the messages, so its entries say only which they were, and where the input goes on.
  Entry note_of(const Entry& entry) {
    if (!entry.split.after.place.empty()) place = entry.split.after.place;
    return {entry.kind, entry.tally, broker->note_of(entry.split), entry.failure, place};
  }

  /// Passes over some of what a pipe that is fed again had given before. True once it is past all of that.
  bool catch_up() {
    constexpr int splits_at_once = 64;
    for (int count = 0; refed && refed->bytes < tally.bytes; ++count) {
      if (count == splits_at_once) {
        relay.wake();
        return false;
      }
      std::optional<io::Split> split = source->next();
      if (!split && source->ended()) {
        if (!stopped) refuse("is shorter than");
        refed.reset();
        if (end) source.reset();
        return true;
      }
      if (!split) return false;
      const std::uint64_t size = std::min(size_of(*split), tally.bytes - refed->bytes);
      add_to(*refed, *split, size);
      if (size == size_of(*split)) continue;
      // The journal's last line had no line break, and now goes on.
      const bool splits_line = !split->counts_records && size <= split->bytes.size() && split->bytes[size - 1] != '\n';
      if (splits_line && refed->crc == tally.crc) refuse_longer();
      split->first_line.reset();
      split->bytes.erase(0, size);
      if (!split->path.empty()) split->begin += size;
      held = std::move(split);
    }
    if (refed && refed->crc != tally.crc) refuse("does not start with");
    if (refed && end && !ends_again()) return false;
    refed.reset();
    return true;
  }

  /// A pipe also ends when its writer dies, so an end is believed only if the pipe that is fed again has it too.
  bool ends_again() {
    if (const std::optional<io::Split> split = held ? held : source->next(); split && split->has_rows())
      refuse_longer();
    if (!source->ended()) return false;
    source.reset();
    return true;
  }

  [[nodiscard]] std::string name() const { return io::name_of_input(address.target()); }

  [[noreturn]] void refuse_longer() const {
    throw ProgramError(
        name() +
        ": error: the input goes on past the point where it ended before the job was lost, so it was cut "
        "short then, or has changed; remove the checkpoint folder to start over");
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw ProgramError(name() + ": error: the input " + fault +
                       " what the job had read before it was lost; to resume, feed it the same input from its start");
  }

  const std::string path;  ///< What the names of its files start with.
  const io::Address address;
  const io::Broker* const broker = io::broker_of(address.target());  ///< Null unless the input is from one.
  const bool starts_over;  ///< After a resume it gives its first rows again, which a live pipe or a socket does not.
  const io::TimeOptions times{address};
  const bool skips_bad = address.option("bad") == "skip";
  const bool skips_late = address.option("late") == "skip";
  std::vector<ir::Field> fields;
  bool reopens = false;
  ReplayRules rules;
  std::uint64_t opened_at = 0;  ///< The log's end when this run began.
  Log log;
  EntryLog entries{log, path};
  Tally tally;
  std::string place;                 ///< As in the last entry.
  std::optional<Tally> refed;        ///< How far a pipe that is fed again has come, until it has caught up.
  std::optional<io::Split> held;     ///< The rest of the split in which it did.
  std::optional<std::uint64_t> end;  ///< Of the splits, if the input ended whole.
  bool stopped = false;              ///< So its end is not journalled: a resumed job reads on.
  std::optional<Entry> unlogged_clock;
  std::exception_ptr broken;
  Relay relay;
  std::unique_ptr<io::Source> source;  ///< Until it has ended or failed.
};

Journal::Journal(const std::filesystem::path& folder, const std::string& name, const std::string& address,
                 const std::vector<ir::Field>& fields, std::optional<std::size_t> rows, bool resume,
                 JournalOptions options)
    : state_(std::make_unique<State>(folder, name, address, resume)) {
  State& state = *state_;
  state.fields = fields;
  state.rules = std::move(options.rules);
  if (options.mended_after && *options.mended_after < state.log.end()) state.log.cut_back(*options.mended_after);
  if (state.log.end() != 0) {
    const Log::Record& record = state.log.record_at(state.log.end() - 1);
    const JournalEntry last = decode_entry(state.path, record.version, record.bytes);
    if (last.kind == JournalEntry::Kind::End) state.end = record.start;
    // No checkpoint lies past a failure, and the input may be whole this time.
    if (last.kind == JournalEntry::Kind::Failure) state.log.cut_back(record.start);
    state.tally = last.tally;
    state.place = last.place;
    if (state.starts_over) state.refed = Tally{.format = last.tally.format};
  }
  state.rules.close_at(state.opened_at = state.log.end());
  if (state.end && state.broker != nullptr) return;
  if (state.end && !state.starts_over) {
    warn(state.name() + ": this live input had ended before the job was lost, so it is not read again");
    return;
  }
  state.reopens = options.reopens;
  // A glob may match plain files beside a pipe, and the shards may be on hosts that lack them.
  const io::Splitting splitting = state.broker != nullptr ? io::Splitting::Ranges : io::Splitting::Bytes;
  std::optional<io::Cursor> from;
  if (!state.place.empty()) {
    from = {state.place};
  } else if (const std::uint64_t sender = state.entries.take_up(); sender != 0) {
    from = io::Cursor::numbered(sender);
  }
  state.source = io::open_source(address, fields, rows, [&state] { state.relay.wake(); }, from, splitting);
}

Journal::~Journal() = default;

std::unique_ptr<io::Source> Journal::read_from(const std::optional<io::Cursor>& cursor, io::Wake wake,
                                               std::optional<std::uint64_t> until) {
  const std::uint64_t position = cursor.value_or(io::Cursor{}).number();
  state_->log.require(position, position);
  // Later rows will be judged after it, so this attempt must have it too.
  state_->keep_clock();
  state_->relay.aim(std::move(wake));
  return std::make_unique<State::Reader>(*state_, position, until);
}

const ReplayRules& Journal::rules() const { return state_->rules; }

bool Journal::reopens() const { return state_->reopens; }

void Journal::stop(io::Wake wake) {
  state_->relay.aim(std::move(wake));
  state_->stop();
}

bool Journal::take_arrived() {
  State& state = *state_;
  if (state.broken) std::rethrow_exception(state.broken);
  if (state.starts_over) return true;
  for (bool took = true; took && state.source;) took = state.take().has_value();
  return !state.source;
}

bool Journal::keep_clock() { return state_->keep_clock(); }

std::uint64_t Journal::write_out() {
  state_->log.write_out();
  return state_->log.end();
}

void Journal::sync() { state_->log.sync(); }

void Journal::sync_written() { state_->log.sync_written(); }

void Journal::forget_before(const io::Cursor& cursor) {
  // The record before the cursor may be the last, whose tally a resumed job needs.
  if (cursor.number() != 0) state_->log.forget_before(cursor.number() - 1);
}

}  // namespace cleave::checkpoint
