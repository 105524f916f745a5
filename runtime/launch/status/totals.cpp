#include "runtime/launch/status/totals.hpp"

#include <algorithm>

namespace cleave::launch {
namespace {

void raise_total(std::uint64_t& total, std::uint64_t reached, std::uint64_t start) {
  if (reached > start) total = std::max(total, reached - start);
}

void add_earlier_work(worker::Counters& sum, const worker::Counters& earlier) {
  sum.rows_in += earlier.rows_in;
  sum.bytes_sent += earlier.bytes_sent;
  sum.busy_seconds += earlier.busy_seconds;
  sum.cpu_seconds += earlier.cpu_seconds;
  sum.spilled_bytes += earlier.spilled_bytes;
  sum.stages.resize(std::max(sum.stages.size(), earlier.stages.size()));
  for (std::size_t id = 0; id < earlier.stages.size(); ++id) {
    sum.stages[id].rows_taken += earlier.stages[id].rows_taken;
    sum.stages[id].rows_emitted += earlier.stages[id].rows_emitted;
    sum.stages[id].bytes_sent += earlier.stages[id].bytes_sent;
    sum.stages[id].busy_seconds += earlier.stages[id].busy_seconds;
  }
}

}  // namespace

void Totals::note_start(const worker::Progress& restored) {
  if (!start_) start_ = restored;
}

const worker::Progress& Totals::update(const worker::Progress& attempt) {
  const worker::Progress& start = start_.value();
  raise_total(totals_.rows_read, attempt.rows_read, start.rows_read);
  raise_total(totals_.bytes_read, attempt.bytes_read, start.bytes_read);
  raise_total(totals_.bytes_written, attempt.bytes_written, start.bytes_written);
  raise_total(totals_.dropped.late, attempt.dropped.late, start.dropped.late);
  raise_total(totals_.dropped.skipped, attempt.dropped.skipped, start.dropped.skipped);
  raise_total(totals_.dropped.failed, attempt.dropped.failed, start.dropped.failed);
  raise_total(totals_.dropped.replies, attempt.dropped.replies, 0);
  totals_.live_inputs = attempt.live_inputs;
  totals_.round = attempt.round;
  totals_.workers = attempt.workers;
  for (std::size_t worker = 0; worker < earlier_.size(); ++worker) {
    add_earlier_work(totals_.workers.at(worker), earlier_[worker]);
  }
  return totals_;
}

void Totals::end_attempt() { earlier_ = totals_.workers; }

}  // namespace cleave::launch
