#include <map>

#include "runtime/coordinator/draft_placer.hpp"
#include "runtime/coordinator/output.hpp"
#include "runtime/coordinator/piece_merger.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/row_groups.hpp"
#include "runtime/worker/checkpoints/restored_row_merger.hpp"
#include "transport/tagged.hpp"

namespace cleave::worker {
namespace {

/// A mark is saved as one row, and so are the notes of the row groups. The first column says which it is, and tells
/// both from the text that a row output saves.
columns::Batch as_batch(bool is_mark, std::string saved) {
  const auto bytes = std::make_shared<const std::string>(std::move(saved));
  columns::Batch batch{
      1, {columns::Column::make({columns::Scalar::Bool}, 1), columns::Column::make({columns::Scalar::Str}, 1)}};
  *batch.columns[0].as<std::uint8_t>() = is_mark ? 1 : 0;
  *batch.columns[1].as<columns::Text>() = columns::Text(*bytes);
  batch.columns[1].payload = bytes;
  return batch;
}

/// Takes the pieces in order. Each gets a place in a draft, or goes to its shard's part of a folder, or to the sink.
class PieceOutput final : public Output {
 public:
  PieceOutput(CoordinatorContext& context, plan::StageId stage, io::SinkRequest request, io::Sink& sink,
              io::Sharing sharing)
      : context_(context),
        stage_(stage),
        request_(std::move(request)),
        sink_(sink),
        sharing_(std::move(sharing)),
        first_shard_(context.layout.first(context.plan.stages[stage].location)),
        answers_(context.plan.locations[context.plan.stages[stage].location].shards),
        merger_(answers_.size()) {}

  void receive(Message message) override {
    auto* const writing = std::get_if<message::Writing>(&message.envelope);
    if (writing == nullptr) throw transport::NetworkError("rows for an output that is written in pieces");
    std::visit(
        [&]<class News>(News& news) {
          if constexpr (std::is_same_v<News, writing::Report>) {
            return take(message.from - first_shard_, std::move(news));
          } else if constexpr (requires { placer_->receive(std::move(news)); }) {
            if (placer_) return placer_->receive(std::move(news));
          }
          throw transport::NetworkError("the launcher got a message that is not for it");
        },
        writing->news);
  }

  bool step() override {
    switch (phase_) {
      case Phase::Opening: open(); return true;
      case Phase::Placing: return place();
      case Phase::Flushing:
        if (placer_ && !placer_->finish()) return false;
        sink_.close();
        phase_ = Phase::Ended;
        return true;
      case Phase::Ended: break;
    }
    return false;
  }

  [[nodiscard]] bool done() const override { return phase_ == Phase::Ended && merger_.all_reported(); }

  /// The shards save the rows of every piece that they have no answer for.
  void save() override {
    ensure(phase_ != Phase::Opening && unanswered_.empty(), "a job that stands still has had all its answers");
    if (placer_) placer_->save();
    saved_.clear();
    if (!notes_[0].empty()) saved_.push_back(as_batch(false, notes_[0]));
  }

  std::optional<std::vector<columns::Batch>> take_saved() override {
    if (placer_ && placer_->is_saving()) return std::nullopt;
    if (placer_) saved_.push_back(as_batch(true, transport::encode_tagged(placer_->take_mark())));
    return std::exchange(saved_, {});
  }

  void restore(columns::Batch batch) override {
    if (batch.columns.size() == 2 && batch.columns[1].type.scalar == columns::Scalar::Str) {
      const std::string_view saved = batch.columns[1].as<columns::Text>()->view();
      if (*batch.columns[0].as<std::uint8_t>() != 0) {
        mark_ = transport::decode_tagged<DraftMark>(saved);
      } else {
        notes_[0] = saved;
      }
    } else if (batch.position) {
      restored_text_.add(std::move(batch));
    } else {
      write(joined_texts(batch));
    }
  }

 private:
  enum class Phase : std::uint8_t { Opening, Placing, Flushing, Ended };

  void open() {
    // A row output saved this text, of a stream that is all on one shard. So it stands before whatever is to come.
    for (const columns::Batch& batch : restored_text_.release({}, std::nullopt)) write(joined_texts(batch));
    sharing_.kept = mark_.kept;
    writing::Open order{.folder = folder_ = sink_.share()};
    if (io::Draft* const draft = folder_.empty() ? sink_.share_draft(sharing_) : nullptr) {
      order.draft = draft->address();
      placer_.emplace(context_, stage_, *draft, io::framing_of(request_), std::move(mark_));
    } else if (!sharing_.kept.empty()) {
      throw RunError(io::target_of(request_) +
                     ": error: the job had begun to write an output of another kind; resume with the one that it had");
    }
    prompt_ = order.prompt = !placer_ && folder_.empty() && !io::writes_file(request_);
    tell_all(std::move(order));
    phase_ = Phase::Placing;
  }

  void take(std::size_t shard, writing::Report report) {
    for (const writing::Piece& piece : report.pieces) context_.progress.launcher_data_bytes += piece.text.size();
    const bool is_served = report.carried && !report.pieces.empty() && (placer_ || !folder_.empty());
    std::optional<UnseenFile>& unseen = context_.progress.unseen_output;
    if (is_served && sharing_.pages && !unseen) unseen = {first_shard_ + shard, io::target_of(request_)};
    merger_.receive(shard, std::move(report));
    changed_ = true;
  }

  bool place() {
    bool worked = std::exchange(changed_, false);
    std::vector<std::size_t> complete;
    while (has_room(context_, sink_)) {
      std::optional<PieceMerger::Due> due = merger_.next();
      if (!due) break;
      worked = true;
      ++answers_[due->shard].pieces;
      unanswered_.insert(due->shard);
      if (due->ends_report) complete.push_back(due->shard);
      pass_on(due->shard, std::move(due->piece));
    }
    if (placer_) placer_->send();
    // An answer for each report is enough, and for each piece would be too many. But a checkpoint must not fall
    // between a piece's place and its answer.
    if (context_.held) complete.assign(unanswered_.begin(), unanswered_.end());
    for (const std::size_t shard : complete) {
      if (unanswered_.erase(shard) != 0) tell(shard, std::exchange(answers_[shard], {}));
    }
    if (worked && !prompt_) {
      for (const auto& [shard, block] : merger_.questions()) tell(shard, writing::AskFrontier{block});
    }
    return end_if_due() || worked || !complete.empty();
  }

  void pass_on(std::size_t shard, writing::Piece piece) {
    notes_[folder_.empty() ? 0 : shard] += piece.note;
    if (!placer_ || merger_.is_carried(shard)) return carry(shard, std::move(piece.text));
    context_.progress.bytes_written += piece.size;
    answers_[shard].places.push_back(placer_->place(first_shard_ + shard, piece.size));
  }

  void carry(std::size_t shard, std::string text) {
    if (!placer_ && folder_.empty()) return write(std::move(text));
    context_.progress.bytes_written += text.size();
    placer_ ? placer_->carry(std::move(text)) : part_of(shard).write(std::move(text));
  }

  void write(std::string text) {
    context_.progress.bytes_written += text.size();
    sink_.write(std::move(text));
  }

  /// A reader that is waiting gets the rows that stand before a failure.
  bool end_if_due() {
    const bool cut = merger_.any_cut();
    if ((!merger_.is_spent() && (prompt_ || !cut)) || (placer_ && placer_->is_saving())) return false;
    unanswered_.clear();
    phase_ = cut ? Phase::Ended : Phase::Flushing;
    if (!cut) write_indexes();
    if (!cut && !folder_.empty()) finish_parts();
    placer_ && !cut ? placer_->end() : tell_all(writing::End{.cut = cut});
    return true;
  }

  /// Their notes are used up, so a job that resumes after this adds no second index.
  void write_indexes() {
    for (std::size_t file = 0; file < notes_.size(); ++file) {
      if (notes_[file].empty()) continue;
      const std::unique_ptr<io::Encoder> encoder = io::make_encoder(request_.address, request_.fields);
      carry(file, io::as_grouped(*encoder)->index(std::exchange(notes_[file], {})));
    }
  }

  io::Part& part_of(std::size_t shard) { return parts_.try_emplace(shard, request_, folder_, shard).first->second; }

  void finish_parts() {
    for (std::size_t shard = 0; shard < answers_.size(); ++shard) {
      if (merger_.is_carried(shard)) part_of(shard).finish();
      parts_.erase(shard);
      if (!io::Part::exists(request_, folder_, shard)) io::fail_copied_folder(io::target_of(request_));
    }
  }

  void tell(std::size_t shard, writing::News news) {
    context_.mailbox.send(first_shard_ + shard, message::Writing{stage_, std::move(news)});
  }

  void tell_all(writing::News news) {
    context_.mailbox.broadcast(first_shard_, answers_.size(), message::Writing{stage_, std::move(news)});
  }

  CoordinatorContext& context_;
  plan::StageId stage_;
  io::SinkRequest request_;
  io::Sink& sink_;
  io::Sharing sharing_;
  transport::Peer first_shard_;
  std::vector<writing::Placed> answers_;  ///< For each shard, what it has yet to be told.
  std::set<std::size_t> unanswered_;      ///< The shards for which that is anything.
  PieceMerger merger_;
  Phase phase_ = Phase::Opening;
  bool prompt_ = false;
  bool changed_ = false;

  /// Of the row groups so far: those of the one file, or those that it has carried to each shard's part.
  std::vector<std::string> notes_ = std::vector<std::string>(answers_.size());
  std::vector<columns::Batch> saved_;
  DraftMark mark_;
  RestoredRowMerger restored_text_;
  std::optional<DraftPlacer> placer_;
  std::string folder_;
  std::map<std::size_t, io::Part> parts_;  ///< Of the shards that cannot write in the folder.
};

}  // namespace

std::unique_ptr<Output> make_piece_output(CoordinatorContext& context, plan::StageId stage, io::SinkRequest request,
                                          io::Sink& sink, io::Sharing sharing) {
  return std::make_unique<PieceOutput>(context, stage, std::move(request), sink, std::move(sharing));
}

}  // namespace cleave::worker
