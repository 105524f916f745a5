#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "runtime/columns/position.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/lent_memory.hpp"
#include "runtime/worker/reading/bundle_queue.hpp"
#include "runtime/worker/reading/held_split.hpp"
#include "runtime/worker/reading/lateness.hpp"
#include "runtime/worker/sieve_task.hpp"
#include "runtime/worker/tasks.hpp"

namespace cleave::worker {
namespace {

/// Marks the fields that a later stage reads, and the one that tells whether a row is late.
std::vector<bool> needed_fields(const plan::Plan& plan, plan::StageId read) {
  std::vector<bool> needed(plan.stages[read].fields.size());
  for (const plan::Stage& stage : plan.stages) {
    for (const plan::Port& port : stage.inputs) {
      if (port.stage != read) continue;
      for (const std::size_t column : port.columns) needed[column] = true;
    }
  }
  const ir::Input& input = plan.inputs[std::get<plan::Read>(plan.stages[read].action).input];
  if (input.watermark) needed[input.watermark->field] = true;
  return needed;
}

/// Parses this shard's splits of an input from a guessed start, and emits each once the coordinator has confirmed it.
/// It parses a split ahead, so that the confirmation is usually there by the time it is needed, and a few more while a
/// slower shard holds that up. It also cuts the bundles that it is given.
class ReadTask final : public Task, public SiftedSource {
 public:
  ReadTask(Shard& shard, plan::StageId id, std::size_t input)
      : Task(shard, id),
        input_(shard.plan.inputs[input]),
        first_split_(shard.first_splits.at(input)),
        parser_(stage_.fields, needed_fields(shard.plan, id), input_.wanted),
        bundles_(bundle_request(shard.plan, shard.bindings, input), shard.credit.exchange_bytes) {
    // Late rows are found, and taken out, before a split is emitted.
    if (input_.watermark) {
      parser_.watch_time(input_.watermark->field);
    } else {
      parser_.allow_packing();
    }
  }

  [[nodiscard]] bool done() const override { return ended() && ending_ && pieces_due_ == 0; }

  /// The splits that are not confirmed will be assigned again after a restore.
  void save(Snapshot& snapshot) override {
    for (const HeldSplit& held : splits_ | std::views::take(confirmed_)) {
      for (std::size_t place = held.emitted; place < held.batches.size(); ++place) {
        save_unemitted(snapshot, held.unpack(held.batches[place], place));
      }
    }
  }

  void await_mask() override { ++masks_due_; }

  void sift(std::size_t field, std::shared_ptr<const state::KeyMask> mask) override {
    --masks_due_;
    wake();
    // Every row moves a watermark on, and may be late.
    if (!mask || input_.watermark) return;
    ir::Condition bounds;
    if (const auto span = mask->bounds()) {
      using enum ir::Condition::Test;
      bounds = ir::all_of({{GreaterEqual, field, {span->first}}, {LessEqual, field, {span->second}}});
    }
    parser_.narrow(std::move(bounds), {{field, std::bind_front(&state::KeyMask::test, std::move(mask))}});
  }

 private:
  bool step() override {
    const bool cuts = !is_held() && bundles_.can_cut();
    if (!(cuts && bundles_.is_urgent()) && !ended() && read()) return true;
    if (cuts) report(bundles_.cut());
    return cuts;
  }

  bool read() {
    if (frontier().empty()) {
      promise_split(own_first_split());
    } else if (watermark_) {
      push_input_watermark(*std::exchange(watermark_, std::nullopt));
    } else if (true_start_ && !splits_[confirmed_].awaits_bytes) {
      if (parse(splits_[confirmed_], true_start_)) true_start_.reset();
    } else if (can_parse()) {
      if (parse(splits_[parsed_], std::nullopt)) ++parsed_;
      if (early_confirmation_) obey(*std::exchange(early_confirmation_, std::nullopt));
    } else if (confirmed_ != 0) {
      if (!has_room()) return false;
      emit(splits_.front());
    } else if (ending_) {
      push_ending(*ending_);
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] bool can_parse() const {
    const std::size_t most = shard_.credit.splits * (confirmed_ == 0 ? 2 : 1);
    return masks_due_ == 0 && parsed_ < std::min(splits_.size(), most) && !splits_[parsed_].awaits_bytes;
  }

  void report(auto news) { shard_.mailbox.send(shard_.layout.launcher(), message::InputReport{id_, std::move(news)}); }

  void push_input_watermark(std::int64_t time) {
    for (std::size_t flow = 0; flow < stage_.watermarks.size(); ++flow) push_watermark(flow, time);
  }

  /// False if the launcher must first serve more of the file.
  bool parse(HeldSplit& held, std::optional<std::uint64_t> start) try {
    std::vector<message::SectionSummary> sections = held.parse(parser_, start);
    for (message::SectionSummary& section : sections) copy_texts(held, section.bad_rows);
    // The extent of a range that has an index counts no bytes, so the launcher hashes its file.
    if (bundles_.request().hashes && !held.sections.front().path.empty() && held.sections.front().bytes.empty()) {
      sections.front().hashed = held.hash(sections.front().extent);
    }
    if (input_.watermark) note_newest_times(held, *input_.watermark, sections);
    report(message::Summary{held.number, std::move(sections)});
    return true;
  } catch (const io::ServedRange::Wanting&) {
    fetch(held);
    return false;
  }

  void fetch(HeldSplit& held) {
    held.awaits_bytes = true;
    report(message::Fetch{held.number, held.served.value().begin(), held.served.value().end()});
  }

  void copy_texts(const HeldSplit& held, std::vector<io::BadRow>& rows) {
    if (!shard_.bindings.rejects.empty()) held.copy_texts(parser_, rows);
  }

  void count_rows(std::size_t rows) {
    if (!input_.rereads) shard_.mailbox.counters().rows_in += rows;
  }

  void emit(HeldSplit& held) {
    count_rows(std::exchange(held.left_out, 0));
    if (held.emitted < held.batches.size()) {
      columns::Batch batch = held.unpack(std::move(held.batches[held.emitted]), held.emitted);
      ++held.emitted;
      count_rows(batch.rows);
      push(std::move(batch));
    }
    if (held.emitted < held.batches.size()) return;
    if (held.stops_at) {
      push_frontier(columns::position_bytes(*held.stops_at));
      return push_ending(Ending::Cut);
    }
    promise_split(held.next);
    push_input_watermark(held.watermark);
    splits_.pop_front();
    --parsed_;
    --confirmed_;
  }

  /// As Turns deals them.
  [[nodiscard]] std::int64_t own_first_split() const {
    const std::size_t shards = shard_.shards();
    return first_split_ + static_cast<std::int64_t>((shard_.worker_id.shard + shards - first_split_ % shards) % shards);
  }

  /// A shard knows the number of its next split before that arrives, and so never holds back a merge.
  void promise_split(std::int64_t number) { push_frontier(columns::position_bytes(number * io::split_positions)); }

  /// Whether the file that the launcher found at a path is the one here. If so, `version` becomes this host's own.
  bool sees(const std::string& path, std::string& version) {
    if (io::is_frame(path)) return borrows_ ? *borrows_ : borrows_.emplace(io::can_borrow(version));
    if (shard_.bindings.shared_files) return true;
    if (proof_.path != path || proof_.version != version) {
      proof_ = {path, version, shard_.prove(path, version)};
    }
    version = proof_.own_version.value_or(version);
    return proof_.own_version.has_value();
  }

  HeldSplit* find(std::int64_t number) {
    const auto found = std::ranges::find(splits_, number, &HeldSplit::number);
    return found == splits_.end() ? nullptr : &*found;
  }

  void obey(message::AssignSplit& order) {
    HeldSplit& held = splits_.emplace_back(HeldSplit{order.number, std::move(order.sections)});
    if (held.sections.empty()) {
      ++pieces_due_;
      auto early = early_pieces_.extract(held.number);
      held.awaits_bytes = early.empty();
      if (early) held.sections = std::move(early.mapped());
    } else if (io::Split& range = held.sections.front(); !range.path.empty() && !sees(range.path, range.version)) {
      held.served.emplace(range);
      fetch(held);
    } else if (io::connector_of(range.path).info().remote) {
      held.remote = open_remote(range);
    }
  }

  /// Splits that share a row group want the same bytes, which are fetched once.
  std::shared_ptr<io::StoredFile> open_remote(const io::Split& range) {
    std::vector<io::ByteRange> ranges = parser_.ranges_of(range);
    if (fetched_.version != range.version || fetched_.ranges != ranges) {
      fetched_ = {range.version, std::move(ranges), io::open_file_of(range)};
      fetched_.file->expect(fetched_.ranges);
    }
    return fetched_.file;
  }

  void obey(message::Piece& piece) {
    --pieces_due_;
    if (HeldSplit* const held = find(piece.number)) {
      held->sections = std::move(piece.sections);
      held->awaits_bytes = false;
    } else if (!ending_) {
      early_pieces_.emplace(piece.number, std::move(piece.sections));
    }
  }

  void obey(message::Served& answer) {
    HeldSplit* const held = find(answer.number);
    ensure(held != nullptr && held->served, "only bytes that were fetched are served");
    held->served.value().take(std::move(answer.bytes));
    held->awaits_bytes = false;
  }

  void obey(const message::CorrectStart& correction) { true_start_ = correction.start; }

  void obey(const message::ConfirmSplit& confirmation) {
    ensure(confirmed_ < splits_.size() && !early_confirmation_, "only a split that was assigned is confirmed");
    if (confirmed_ == parsed_) {
      early_confirmation_ = confirmation;
      return;
    }
    HeldSplit& held = splits_[confirmed_++];
    held.next = confirmation.next;
    stamp_rows(held, confirmation);
    if (input_.watermark) drop_late_rows(held, confirmation);
    held.remote.reset();
  }

  void drop_late_rows(HeldSplit& held, const message::ConfirmSplit& confirmation) {
    std::vector<io::BadRow> late = judge_rows(held, input_, confirmation);
    if (!late.empty() && !confirmation.skips_late_rows) held.stops_at = late.front().position;
    copy_texts(held, late);
    report(message::LateRows{held.number, std::move(late)});
  }

  void obey(message::CutBundle& order) {
    for (io::WholeFile& file : order.bundle.files) {
      if (!sees(file.path, file.version)) return report(message::Decline{order.id, file.name});
    }
    bundles_.add(std::move(order));
  }

  void obey(const message::GivePiece& order) {
    message::InputOrders gift{id_};
    gift.orders.emplace_back(message::Piece{order.number, bundles_.take()});
    shard_.mailbox.send(order.worker, std::move(gift));
  }

  void receive(Message&& message) override {
    if (auto* input = std::get_if<message::InputOrders>(&message.envelope)) {
      for (message::InputOrder& order : input->orders) std::visit([this](auto& one) { obey(one); }, order);
    } else if (const auto* mark = std::get_if<message::InputWatermark>(&message.envelope)) {
      if (confirmed_ == 0) {
        watermark_ = mark->time;
      } else {
        splits_[confirmed_ - 1].watermark = mark->time;
      }
    } else {
      ending_ = std::get<message::InputEnd>(message.envelope).ending;
      splits_.resize(confirmed_);
      parsed_ = confirmed_;
      true_start_.reset();
      early_confirmation_.reset();
      bundles_.clear();
      fetched_ = {};
    }
  }

  /// The outcome for the file that was asked about last.
  struct Proof {
    std::string path;
    std::string version;
    std::optional<std::string> own_version;
  };

  /// What was last asked of a server. The version names the file too.
  struct Fetched {
    std::string version;
    std::vector<io::ByteRange> ranges;
    std::shared_ptr<io::StoredFile> file;
  };

  const ir::Input& input_;
  std::int64_t first_split_;  ///< Of any shard, in this attempt.
  io::Parser parser_;
  BundleQueue bundles_;
  Proof proof_;
  std::optional<bool> borrows_;  ///< Whether it can read the launcher's memory, once a frame has made it try.
  Fetched fetched_;
  std::deque<HeldSplit> splits_;
  std::size_t masks_due_ = 0;
  std::size_t parsed_ = 0;     ///< How many of the leading splits are parsed.
  std::size_t confirmed_ = 0;  ///< How many of those are confirmed.
  std::map<std::int64_t, std::vector<io::Split>> early_pieces_;
  std::int64_t pieces_due_ = 0;  ///< Announced, less those that have come. No message may find the worker gone.
  std::optional<std::uint64_t> true_start_;
  std::optional<message::ConfirmSplit> early_confirmation_;  ///< Of the next split to be parsed.
  std::optional<Ending> ending_;
  std::optional<std::int64_t> watermark_;  ///< To push now: it holds for every split not yet emitted.
};

}  // namespace

std::unique_ptr<Task> make_read_task(Shard& shard, plan::StageId id) {
  return std::make_unique<ReadTask>(shard, id, std::get<plan::Read>(shard.plan.stages[id].action).input);
}

}  // namespace cleave::worker
