#include "runtime/io/partitions/partition_sink.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <exception>
#include <filesystem>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/frame.hpp"
#include "runtime/io/partitions/held_runs.hpp"
#include "runtime/io/queued_sink.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t max_partitions = 100'000;
constexpr std::size_t held_run_bytes = std::size_t{64} << 20;
constexpr std::size_t held_live_bytes = std::size_t{8} << 20;

/// Lends a store's outlet to those that wrap it.
class LentOutlet final : public Outlet {
 public:
  explicit LentOutlet(std::shared_ptr<Outlet> outlet) : outlet_(std::move(outlet)) {}
  void write(std::string_view bytes, const Event& stop) override { outlet_->write(bytes, stop); }
  void finish(const Event& stop) override { outlet_->finish(stop); }
  bool rewrite_start(std::string_view bytes) override { return outlet_->rewrite_start(bytes); }

 private:
  std::shared_ptr<Outlet> outlet_;
};

/// Holds the runs of each file until the last has come, and then writes it from start to end. So only a few are ever
/// open, and each has the bytes that it would have as an output of its own.
class PartitionWriter {
 public:
  PartitionWriter(const SinkRequest& request, PathPattern pattern, std::unique_ptr<PartitionStore> store)
      : address_(request.address),
        name_(target_of(request)),
        pattern_(std::move(pattern)),
        framing_(framing_of({address_, pattern_.kept_fields()})),
        store_(std::move(store)),
        held_([this] { return store_->open_spill(); }, pattern_.period() ? held_live_bytes : held_run_bytes) {}

  [[nodiscard]] const PathPattern& pattern() const { return pattern_; }
  [[nodiscard]] PartitionStore& store() const { return *store_; }
  /// Of the bytes that it was given, how many are not yet a whole run.
  [[nodiscard]] std::size_t unfinished_bytes() const { return unfinished_.size(); }

  /// Calls `take` with each run that the bytes finish, and its size.
  void read(std::string_view bytes, const auto& take) {
    if (!unfinished_.empty()) bytes = unfinished_ += bytes;
    for (std::size_t before = bytes.size(); const auto run = take_run(bytes, pattern_); before = bytes.size()) {
      take(*run, before - bytes.size());
    }
    unfinished_ = std::string(bytes);
  }

  void hold(const PartitionRun& run) {
    if (held_.add(run)) check_new_file(run.path);
  }

  /// False if the periods before that one have no file.
  bool write_before(std::int64_t period, const Event& stop) {
    std::vector<HeldRuns::File> files = held_.take_before(period);
    for_each_partition(files.size(), store_->writers(), [&](std::size_t file) { write_file(files[file], stop); });
    return !files.empty();
  }

 private:
  void check_new_file(std::string_view path) const {
    if (held_.files() > max_partitions) {
      throw RunError(fmt::format("{}: error: this would be more than {} files; partition by columns with fewer values",
                                 name_, max_partitions));
    }
    for (const std::filesystem::path& name : std::filesystem::path(path)) {
      if (name.native().size() <= NAME_MAX) continue;
      throw RunError(
          fmt::format("{}: error: the name {} has {} bytes, and the most is {}; partition by a shorter value", name_,
                      columns::describe_text(name.native()), name.native().size(), NAME_MAX));
    }
  }

  void write_file(HeldRuns::File& file, const Event& stop) {
    std::unique_ptr<Outlet> outlet = std::make_unique<LentOutlet>(store_->open(file.path));
    outlet = pack_as_named(name_, std::move(outlet), false);
    if (framing_.heading) outlet = put_heading(std::move(outlet), framing_.heading);
    Frame frame(framing_);
    const auto put = [&](std::string rows) {
      if (poll_now(stop.descriptor(), POLLIN) != 0) throw Stopped();
      if (!rows.empty()) outlet->write(frame.around(std::move(rows)), stop);
    };
    RunJoiner joiner(address_, pattern_);
    held_.release(file, [&](std::string rows) { put(joiner.add(std::move(rows))); });
    put(joiner.finish());
    outlet->write(frame.ending(), stop);
    outlet->finish(stop);
  }

  std::string address_;
  std::string name_;
  PathPattern pattern_;
  Framing framing_;
  std::unique_ptr<PartitionStore> store_;
  HeldRuns held_;
  std::string unfinished_;  ///< The start of a run.
};

/// All the files appear together, at the end.
class PartitionOutlet final : public Outlet {
 public:
  PartitionOutlet(const SinkRequest& request, PathPattern pattern, std::unique_ptr<PartitionStore> store)
      : writer_(request, std::move(pattern), std::move(store)) {}

  void write(std::string_view bytes, const Event& /*stop*/) override {
    writer_.read(bytes, [this](const PartitionRun& run, std::size_t /*size*/) { writer_.hold(run); });
  }

  void finish(const Event& stop) override {
    ensure(writer_.unfinished_bytes() == 0, "a partitioned output ends with a whole run");
    writer_.write_before(std::numeric_limits<std::int64_t>::max(), stop);
    writer_.store().finish();
  }

  void commit() override { writer_.store().commit(); }

 private:
  PartitionWriter writer_;
};

/// The files of a live job appear as their periods are sealed. Those that are open when it fails never do.
class SealingOutlet final : public Outlet {
 public:
  SealingOutlet(const SinkRequest& request, PathPattern pattern, std::unique_ptr<PartitionStore> store)
      : writer_(request, std::move(pattern), std::move(store)) {
    const std::optional<Resumption>& resumption = request.resumption;
    if (resumption) open_from_ = resumption->delivered.unsealed.value_or(Unsealed()).from;
    if (writer_.pattern().others() != Others::Refuse || (resumption && resumption->resumes)) return;
    if (const std::vector<std::string> earlier = writer_.store().earlier_files(); !earlier.empty()) {
      throw RunError(fmt::format(
          "{}{}: error: this partition is from an earlier run, and a live job cannot tell whether it will replace it; "
          "nothing was changed. Give the output the option others=keep to add to the folder, or others=remove to "
          "replace it",
          writer_.pattern().folder(), std::ranges::min(earlier)));
    }
  }

  void write(std::string_view bytes, const Event& stop) override {
    writer_.read(bytes, [&](const PartitionRun& run, std::size_t size) {
      if (run.path.empty()) {
        seal(run.period, stop);
      } else if (run.period >= open_from_) {
        writer_.hold(run);
        first_bytes_.try_emplace(run.period, bytes_);
      }
      bytes_ += size;
    });
  }

  [[nodiscard]] std::optional<Unsealed> unsealed() const override {
    std::uint64_t first = bytes_;
    for (const auto& [period, offset] : first_bytes_) first = std::min(first, offset);
    return Unsealed{bytes_ - first + writer_.unfinished_bytes(), open_from_};
  }

  void finish(const Event& /*stop*/) override {}

 private:
  void seal(std::int64_t period, const Event& stop) {
    if (period <= open_from_) return;
    PartitionStore& store = writer_.store();
    if (open_from_ == Unsealed().from && writer_.pattern().others() == Others::Remove) {
      store.remove(store.earlier_files());
    }
    if (writer_.write_before(period, stop)) store.publish();
    first_bytes_.erase(first_bytes_.begin(), first_bytes_.lower_bound(period));
    open_from_ = period;
  }

  PartitionWriter writer_;
  std::int64_t open_from_ = Unsealed().from;
  std::uint64_t bytes_ = 0;                            ///< Of the whole runs that this process has given it.
  std::map<std::int64_t, std::uint64_t> first_bytes_;  ///< Where among those each open period starts.
};

}  // namespace

std::optional<PathPattern> pattern_of(const SinkRequest& request) {
  if (request.plain) return {};
  std::optional<PathPattern> pattern = PathPattern::of(Address(request.address), request.fields);
  ensure(!pattern || !request.grows || pattern->period(), "a live job's partitioned output has a period");
  return pattern;
}

std::unique_ptr<Sink> make_partition_sink(const SinkGroup& group, std::size_t index, PathPattern pattern,
                                          std::unique_ptr<PartitionStore> store) {
  const SinkRequest& request = group.requests[index];
  std::unique_ptr<Outlet> outlet;
  if (pattern.period()) {
    outlet = std::make_unique<SealingOutlet>(request, std::move(pattern), std::move(store));
  } else {
    outlet = std::make_unique<PartitionOutlet>(request, std::move(pattern), std::move(store));
  }
  return make_queued_sink(group, index, std::move(outlet), Frame());
}

void for_each_partition(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto work_through = [&] {
    for (std::size_t number = next++; number < count; number = next++) {
      try {
        work(number);
      } catch (...) {
        failures[number] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(threads, count)) helpers.push_back(start_thread(work_through));
  work_through();
  helpers.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void refuse_other_partition(const std::string& file) {
  throw RunError(
      file +
      ": error: this partition is from an earlier run, and this run has no rows for it; nothing was changed. "
      "Give the output the option others=keep to add to the folder, or others=remove to replace it");
}

void warn_of_unreplaced(const std::string& file) {
  warn(file + ": this fits the output's path but is not known to be from an earlier run, so it and any like it stay");
}

}  // namespace cleave::io
