#include <algorithm>
#include <deque>

#include "runtime/columns/merge.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/frame.hpp"
#include "runtime/worker/exchange/blocks.hpp"
#include "runtime/worker/exchange/inbox.hpp"
#include "runtime/worker/tasks.hpp"
#include "runtime/worker/writing/pieces.hpp"
#include "runtime/worker/writing/row_group_queue.hpp"

namespace cleave::worker {
namespace {

/// Encodes an output's rows in pieces, tells the coordinator their sizes, and writes each where it is told to. It takes
/// no more rows while a window's worth of text has no place.
///
/// That cannot deadlock. A shard whose window is full has reported all its pieces, and the coordinator then asks the
/// others for the frontiers that those wait for.
///
/// In a format with row groups, each of those is a piece. A shard that shares them with others encodes one when it has
/// nothing else to do, or once another is whole, since meanwhile it holds up the rows of the others' groups.
class PieceTask final : public Task {
 public:
  PieceTask(Shard& shard, plan::StageId id, std::size_t output)
      : Task(shard, id),
        request_{shard.bindings.sinks[output], shard.plan.outputs[output].fields},
        encoder_(io::make_encoder(request_.address, request_.fields)) {
    if (grouped_ != nullptr) groups_.emplace(*grouped_, shard.plan.recoverable);
  }

  bool flush() override {
    if (encode_group(1)) {
      wake();
      return true;
    }
    if (!open_ || reported_last_ || (!open_->prompt && !shard_.held)) return false;
    if (reported_ == pieces_.size() && (!open_->prompt || block_ == reported_block_)) return false;
    report();
    return true;
  }

  /// Text is not saved: the rows that have no place yet are encoded again.
  void save(Snapshot& snapshot) override {
    for (const Piece& piece : pieces_) {
      for (const columns::Batch& rows : piece.rows) snapshot.add(Holder::Queue, id_, 0, 0, rows);
    }
    for (const columns::Batch& rows : groups_ ? groups_->rows() : std::vector<columns::Batch>()) {
      snapshot.add(Holder::Queue, id_, 0, 0, rows);
    }
    Task::save(snapshot);
    if (snapshot.is_survey()) return;
    owes_flush_ = open_ && open_->draft && !end_;
    wake();
  }

 private:
  struct Piece {
    std::int64_t block = writing::first_block;
    std::size_t size = 0;
    std::string text{};                  ///< Unless it has gone to the launcher.
    std::vector<columns::Batch> rows{};  ///< Only in a job with checkpoints.
    std::string note{};
  };

  void receive(Message&& message) override {
    auto* const writing = std::get_if<message::Writing>(&message.envelope);
    writing != nullptr ? news_.push_back(std::move(writing->news)) : Task::receive(std::move(message));
  }

  /// What comes after a snapshot waits until what came before it is flushed.
  bool step() override {
    if (std::exchange(owes_flush_, false)) {
      tell_flushed();
    } else if (!news_.empty()) {
      std::visit([this](auto& one) { this->obey(one); }, news_.front());
      news_.pop_front();
    } else {
      return open_ && !ended() && (encode_group(blocks_ && shard_.shards() > 1 ? 2 : 1) || take_item() || finish());
    }
    return true;
  }

  void obey(writing::Open& order) {
    if (order.draft) {
      if (auto writer = io::open_draft(*order.draft)) {
        writer_.emplace(shard_.mailbox, id_, std::move(writer), order.draft->units);
      }
      const std::string separator = encoder_->framing().separator;
      if (!separator.empty()) separators_.emplace(io::Framing{.header = separator, .separator = separator});
    } else if (!order.folder.empty() && io::Part::can_write_in(order.folder)) {
      part_.emplace(request_, order.folder, shard_.worker_id.shard);
    }
    const bool is_dealt = shard_.shards() > 1 || (groups_ && shard_.plan.recoverable);
    if (order.folder.empty() && is_dealt && stage_.inputs[0].route == plan::Route::Blocks) {
      blocks_.emplace(shard_.plan, stage_.inputs[0]);
    }
    // A window of several blocks lets every shard encode while another's block is still open.
    constexpr std::size_t writer_windows = 4;
    constexpr std::size_t reports_in_window = 16;
    constexpr std::size_t cached_bytes = std::size_t{64} << 10;
    window_ = writer_ ? writer_windows * shard_.credit.exchange_bytes : output_window(shard_.credit, shard_.shards());
    report_bytes_ = std::min(window_ / reports_in_window, part_ ? cached_bytes : SIZE_MAX);
    open_ = std::move(order);
  }

  void obey(const writing::AskFrontier& question) {
    asked_ = question.block;
    answer_if_due();
  }

  void obey(const writing::Placed& answer) {
    if (answer.pieces > reported_ || answer.places.size() != (writer_ ? answer.pieces : 0)) {
      throw transport::NetworkError("places for pieces that a shard does not have");
    }
    for (std::size_t index = 0; index < answer.pieces; ++index, --reported_, pieces_.pop_front()) {
      Piece& piece = pieces_.front();
      unplaced_bytes_ -= piece.size;
      if (writer_) writer_->write_piece(answer.places[index], std::move(piece.text));
    }
    if (writer_) writer_->send();
  }

  void obey(writing::Fragments& handed) {
    if (!writer_) throw transport::NetworkError("bytes for a shard that writes none");
    for (io::Fragment& fragment : handed.fragments) writer_->write(fragment.offset, std::move(fragment.bytes));
  }

  void obey(const writing::End& order) {
    end_ = order;
    pieces_.clear();
    if (groups_) groups_->clear();
    reported_ = unplaced_bytes_ = unreported_bytes_ = 0;
  }

  [[noreturn]] static void obey(const writing::Report& /*report*/) { refuse(); }
  [[noreturn]] static void obey(const writing::Flushed& /*flushed*/) { refuse(); }
  [[noreturn]] static void refuse() { throw transport::NetworkError("a worker got a message for the launcher"); }

  bool take_item() {
    const Item* const item = peek(0);
    if (item == nullptr) return false;
    if (const auto* batch = std::get_if<columns::Batch>(item)) {
      if (unplaced_bytes_ >= window_) return false;
      if (split_if_heavy(0, columns::weigh(*batch))) return true;
    }
    if (const auto* ending = std::get_if<Ending>(item); ending != nullptr && groups_) {
      if (*ending == Ending::Whole) groups_->reach(INT64_MAX);
      if (encode_group(1)) return true;
    }
    std::visit(ir::Overloaded{[&](const columns::Batch& batch) { take(batch); },
                              [&](const Frontier& frontier) { reach(frontier.bytes); }, [](Watermark /*watermark*/) {},
                              [&](Ending ending) { report(ending); }},
               pop(0));
    answer_if_due();
    return true;
  }

  void take(const columns::Batch& batch) {
    if (end_) return;
    if (blocks_) {
      for (const BlockRun& run : blocks_->runs(batch)) {
        columns::Batch rows = columns::slice(batch, run.first, run.rows);
        groups_ ? groups_->add(run.block, std::move(rows)) : encode(run.block, rows);
      }
      reach(frontier_after(batch));
    } else if (groups_) {
      // A port may have more columns than the output, and a checkpoint saves them all.
      columns::Batch rows = batch;
      if (!shard_.plan.recoverable) rows.columns.resize(request_.fields.size());
      for (io::GroupRun& run : cutter_.cut(rows)) groups_->add(run.group, std::move(run.rows));
    } else {
      encode(writing::first_block, batch);
    }
    if (unreported_bytes_ >= report_bytes_ || unplaced_bytes_ >= window_) report();
  }

  void reach(std::string_view frontier) {
    if (!blocks_) return;
    if (groups_) groups_->reach(blocks_->of(frontier));
    block_ = std::max(block_, groups_ ? groups_->oldest() : blocks_->of(frontier));
  }

  /// Does a step of the work on a row group, if at least so many are whole.
  bool encode_group(std::size_t waiting) {
    if (!groups_ || groups_->waiting() < waiting) return false;
    std::optional<RowGroupQueue::Whole> whole = groups_->encode();
    if (!whole) return true;
    auto& [bytes, note] = whole->encoded;
    unplaced_bytes_ += bytes.size();
    pieces_.push_back({blocks_ ? whole->group : writing::first_block, bytes.size(), std::move(bytes),
                       std::move(whole->rows), std::move(note)});
    if (blocks_) block_ = groups_->oldest();
    // In a job with checkpoints its rows are held until it has a place, however few its bytes.
    report();
    return true;
  }

  void encode(std::int64_t block, const columns::Batch& rows) {
    if (reported_ == pieces_.size() || pieces_.back().block != block) {
      pieces_.push_back({block});
      pieces_.back().text.reserve(usual_bytes_ + usual_bytes_ / 4);
      usual_bytes_ -= usual_bytes_ / 4;
    }
    Piece& piece = pieces_.back();
    ends_.clear();
    if (separators_) {
      std::string lines;
      encoder_->encode(rows, lines, ends_);
      piece.text += separators_->around(std::move(lines));
    } else {
      encoder_->encode(rows, piece.text, ends_);
    }
    const std::size_t added = piece.text.size() - std::exchange(piece.size, piece.text.size());
    usual_bytes_ = std::max(usual_bytes_, piece.size);
    unreported_bytes_ += added;
    unplaced_bytes_ += added;
    if (shard_.plan.recoverable) piece.rows.push_back(rows);
  }

  void answer_if_due() {
    if (open_ && !reported_last_ && reported_block_ < asked_ && asked_ <= block_) report();
  }

  void report(std::optional<Ending> ending = {}) {
    unreported_bytes_ = 0;
    if (part_) {
      for (Piece& piece : std::exchange(pieces_, {})) {
        part_->write(std::move(piece.text));
        notes_ += piece.note;
      }
      unplaced_bytes_ = 0;
      if (!ending) return;
      if (ending == Ending::Whole && !notes_.empty()) part_->write(grouped_->index(notes_));
      if (ending == Ending::Whole) part_->finish();
    }
    writing::Report report{.frontier = reported_block_ = block_,
                           .carried = !writer_ && !part_,
                           .urgent = groups_ || 2 * unplaced_bytes_ >= window_,
                           .last = reported_last_ = ending.has_value(),
                           .cut = ending == Ending::Cut};
    for (; reported_ < pieces_.size(); ++reported_) {
      Piece& piece = pieces_[reported_];
      report.pieces.push_back(
          {piece.block, piece.size, report.carried ? std::move(piece.text) : std::string(), std::move(piece.note)});
    }
    tell(std::move(report));
  }

  bool finish() {
    if (!reported_last_ || !end_) return false;
    if (open_->draft && !end_->cut) {
      if (writer_ && writer_->taken() < end_->owned) return false;
      ensure((writer_ ? writer_->taken() : 0) == end_->owned, "a shard writes the bytes that it was given");
      if (writer_) writer_->end(end_->size);
      tell_flushed();
    }
    push_ending(end_->cut ? Ending::Cut : Ending::Whole);
    return true;
  }

  void tell_flushed() {
    tell(writer_ ? writing::Flushed{writer_->flush(), writer_->unfinished()} : writing::Flushed{});
  }

  void tell(writing::News news) {
    shard_.mailbox.send(shard_.layout.launcher(), message::Writing{id_, std::move(news)});
  }

  io::SinkRequest request_;
  std::unique_ptr<io::Encoder> encoder_;
  const io::GroupEncoder* grouped_ = io::as_grouped(*encoder_);
  std::optional<RowGroupQueue> groups_;
  io::GroupCutter cutter_;  ///< For row groups that are not blocks.
  std::string notes_;       ///< Of the row groups in its part.
  std::optional<writing::Open> open_;
  std::optional<writing::End> end_;
  std::deque<writing::News> news_;

  std::optional<PieceWriter> writer_;    ///< If it can write the draft.
  std::optional<io::Part> part_;         ///< If it can write in the folder.
  std::optional<io::Frame> separators_;  ///< Puts one before each row of a draft whose format has them.
  std::optional<Blocks> blocks_;         ///< If its pieces must be put in order.
  std::size_t window_ = 0;
  std::size_t report_bytes_ = 0;

  std::deque<Piece> pieces_;  ///< Those without a place, oldest first.
  std::size_t reported_ = 0;  ///< How many of them.
  std::size_t unplaced_bytes_ = 0;
  std::size_t unreported_bytes_ = 0;
  std::size_t usual_bytes_ = 0;  ///< Of the larger of its recent pieces.
  std::vector<std::size_t> ends_;

  std::int64_t block_ = writing::first_block;  ///< That of its frontier.
  std::int64_t reported_block_ = writing::first_block;
  std::int64_t asked_ = writing::first_block;
  bool reported_last_ = false;
  bool owes_flush_ = false;
};

}  // namespace

std::unique_ptr<Task> make_piece_task(Shard& shard, plan::StageId id, std::size_t output) {
  return std::make_unique<PieceTask>(shard, id, output);
}

}  // namespace cleave::worker
