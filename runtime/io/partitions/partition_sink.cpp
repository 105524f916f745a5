#include "runtime/io/partitions/partition_sink.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <exception>
#include <filesystem>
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

/// Holds the runs until the last has come, and then writes each file from start to end. So only a few are ever open,
/// and each has the bytes that it would have as an output of its own.
class PartitionOutlet final : public Outlet {
 public:
  PartitionOutlet(const SinkRequest& request, PathPattern pattern, std::unique_ptr<PartitionStore> store)
      : address_(request.address),
        name_(target_of(request)),
        pattern_(std::move(pattern)),
        framing_(framing_of({address_, pattern_.kept_fields()})),
        store_(std::move(store)),
        held_([this] { return store_->open_spill(); }, held_run_bytes) {}

  void write(std::string_view bytes, const Event& /*stop*/) override {
    if (!unfinished_.empty()) bytes = unfinished_ += bytes;
    while (const std::optional<PartitionRun> run = take_run(bytes)) {
      if (held_.add(*run)) check_new_file(run->path);
    }
    unfinished_ = std::string(bytes);
  }

  void finish(const Event& stop) override {
    ensure(unfinished_.empty(), "a partitioned output ends with a whole run");
    for_each_partition(held_.files(), store_->writers(), [&](std::size_t file) { write_file(file, stop); });
    store_->finish();
  }

  void commit() override { store_->commit(); }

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

  void write_file(std::size_t file, const Event& stop) {
    std::unique_ptr<Outlet> outlet = std::make_unique<LentOutlet>(store_->open(held_.path(file)));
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

}  // namespace

std::optional<PathPattern> pattern_of(const SinkRequest& request) {
  if (request.plain) return {};
  const Address address(request.address);
  std::optional<PathPattern> pattern = PathPattern::of(address, request.fields);
  if (pattern && request.grows) {
    address.refuse("a live job cannot partition its output by value, since the files appear at the end; name one file");
  }
  return pattern;
}

std::unique_ptr<Sink> make_partition_sink(const SinkGroup& group, std::size_t index, PathPattern pattern,
                                          std::unique_ptr<PartitionStore> store) {
  return make_queued_sink(
      group, index, std::make_unique<PartitionOutlet>(group.requests[index], std::move(pattern), std::move(store)),
      Frame());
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
