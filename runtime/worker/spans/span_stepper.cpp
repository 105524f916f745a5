#include "runtime/worker/spans/span_stepper.hpp"

#include <algorithm>
#include <utility>

#include "runtime/worker/spans/span_tasks.hpp"

namespace cleave::worker {

void SpanStepper::start(std::int64_t begin, std::int64_t end, const LoopMark& mark) {
  end_ = end;
  earliest_ = following_ = mark.started ? mark.counter : begin;
  quiet_rounds_ = mark.quiet_rounds;
  awaited_.reset();
  rounds_.vote.goes_on = mark.goes_on;
}

bool SpanStepper::fill_vote() {
  SpanNews& news = rounds_.vote.spans;
  news = rounds_.spans != nullptr ? rounds_.spans->news() : SpanNews();
  news.drains = drains_;
  return !awaited_ || !news.open || *news.open > *awaited_;
}

SpanStepper::Verdict SpanStepper::judge(const message::Vote& all) {
  if (rounds_.spans != nullptr) rounds_.spans->hold_back();
  const SpanNews& news = all.spans;
  Verdict verdict = Verdict::Wait;
  earliest_ = std::max(earliest_, following_);
  if (all.cut || news.cut) {
    verdict = Verdict::Cut;
  } else if (all.goes_on && following_ < end_) {
    verdict = judge_timer(news);
  } else if (news.next && (!news.open || *news.next < *news.open)) {
    earliest_ = *news.next;
    verdict = Verdict::Run;
  } else if (news.open) {
    earliest_ = std::max(earliest_, *news.open);
  } else {
    verdict = Verdict::End;
  }
  awaited_ = verdict == Verdict::Wait ? news.open : std::nullopt;
  due_.reset();
  if (verdict == Verdict::Wait) due_ = all.goes_on && following_ < end_ ? following_ : news.next;
  if (verdict == Verdict::Run) {
    quiet_rounds_ = news.next == earliest_ ? 0 : quiet_rounds_ + 1;
    following_ = earliest_ + loop_.every;
  }
  return verdict;
}

/// `repeat if` has asked for the following span.
SpanStepper::Verdict SpanStepper::judge_timer(const SpanNews& news) {
  if (news.open && following_ >= *news.open) return Verdict::Wait;
  if (news.next) return Verdict::Run;
  const bool is_at_limit = quiet_rounds_ >= ir::max_quiet_rounds;
  // From files, whether the run fails must not depend on how far the watermark is ahead of the rows.
  if (news.open) return is_at_limit && !loop_.live ? Verdict::Wait : Verdict::Run;
  // The shards that read an input hear of a drain before its end, but may have voted before either.
  if (loop_.live && !std::exchange(has_seen_end_, true)) return Verdict::Wait;
  if (news.drains) return following_ < news.watermark && !is_at_limit ? Verdict::Run : Verdict::End;
  return is_at_limit ? Verdict::Endless : Verdict::Run;
}

}  // namespace cleave::worker
