#include "runtime/worker/dealer.hpp"

#include <fmt/format.h>

#include "runtime/data/position.hpp"

namespace cleave::worker {

Dealer::Dealer(Desk& desk, plan::StageId stage, std::unique_ptr<io::Source> source)
    : desk_(desk),
      stage_(stage),
      source_(std::move(source)),
      first_shard_(desk.layout.first(desk.plan.stages[stage].location)),
      unparsed_(desk.plan.locations[desk.plan.stages[stage].location].shards) {}

std::size_t Dealer::shard_of(std::int64_t number) const { return static_cast<std::size_t>(number) % unparsed_.size(); }

bool Dealer::step() {
  bool worked = false;
  while (!ended_ && (judge() || deal())) worked = true;
  if (ended_ || !pending_.empty() || !(unreadable_ || source_->ended())) return worked;
  if (unreadable_) {
    fail(judged_ * io::block_positions, *unreadable_);
  } else {
    end(Ending::Whole);
  }
  return true;
}

bool Dealer::deal() {
  const std::int64_t number = judged_ + static_cast<std::int64_t>(pending_.size());
  const std::size_t shard = shard_of(number);
  if (unreadable_ || unparsed_[shard] >= desk_.credit.blocks) return false;
  std::optional<io::Block> block;
  try {
    block = source_->next();
  } catch (const RunError& error) {
    unreadable_ = error.what();
  }
  if (!block) return false;
  desk_.progress.bytes_read += block->path.empty() ? block->bytes.size() : block->end - block->begin;
  pending_.push_back({{.name = block->name,
                       .path = block->path,
                       .first_line = block->first_line,
                       .counts_records = block->counts_records}});
  ++unparsed_[shard];
  desk_.post.send(first_shard_ + shard, message::Deal{stage_, number, std::move(*block)});
  return true;
}

void Dealer::receive(message::Summary summary) {
  if (ended_) return;
  Pending& pending = pending_.at(static_cast<std::size_t>(summary.number - judged_));
  if (!std::exchange(pending.parsed_once, true)) --unparsed_[shard_of(summary.number)];
  pending.summary = std::move(summary);
}

bool Dealer::judge() {
  if (pending_.empty() || !pending_.front().summary || (desk_.rejects && desk_.rejects->full())) return false;
  const io::Block& block = pending_.front().block;
  const message::Summary summary = *std::exchange(pending_.front().summary, std::nullopt);
  const transport::Peer shard = first_shard_ + shard_of(judged_);
  if (!block.path.empty() && !block.first_line && summary.extent.start != next_offset_) {
    desk_.post.send(shard, message::Verdict{stage_, next_offset_});
    return true;
  }
  if (block.first_line) {
    next_start_ = {std::make_shared<const std::string>(block.name), *block.first_line, 1, block.counts_records};
  }
  starts_.push_back(next_start_);
  next_start_.line += summary.extent.lines;
  next_start_.record += summary.extent.records;
  next_offset_ = summary.extent.stop;
  desk_.progress.rows_read += static_cast<std::uint64_t>(summary.extent.records);
  desk_.post.send(shard, message::Verdict{stage_});
  pending_.pop_front();
  ++judged_;
  note_bad_rows(summary.bad_rows, starts_.back());
  return true;
}

void Dealer::note_bad_rows(const std::vector<io::BadRow>& bad_rows, const Start& start) {
  std::string rejects;
  for (const io::BadRow& row : bad_rows) {
    if (row.fatal || !source_->skips_bad_rows()) {
      fail(row.position, fmt::format("{}:{}: error: {}", *start.file, start.line + row.line, row.reason));
      break;
    }
    ++desk_.progress.dropped.skipped;
    if (desk_.rejects) rejects += io::reject_line(*start.file, start.line + row.line, row.reason);
  }
  if (!rejects.empty()) desk_.rejects->write(std::move(rejects));
}

void Dealer::fail(std::int64_t position, std::string message) {
  desk_.failures.push_back(
      {stage_, false, stage_, data::position_bytes(position), desk_.plan.stages[stage_].place, std::move(message)});
  cut();
}

void Dealer::cut() {
  if (!ended_) end(Ending::Cut);
}

void Dealer::end(Ending ending) {
  ended_ = true;
  for (std::size_t shard = 0; shard < unparsed_.size(); ++shard) {
    desk_.post.send(first_shard_ + shard, message::InputEnd{stage_, ending});
  }
}

std::string Dealer::name_row(std::int64_t position) const {
  const Start& start = starts_.at(static_cast<std::size_t>(position / io::block_positions));
  const std::int64_t within = position % io::block_positions;
  return start.counts_records ? fmt::format("at {}, record {}", *start.file, start.record + within)
                              : fmt::format("at {}:{}", *start.file, start.line + within);
}

}  // namespace cleave::worker
