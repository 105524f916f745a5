#include "runtime/worker/checkpoints/snapshot.hpp"

#include <algorithm>
#include <utility>

#include "planner/plan/stored_names.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/io/batch_wire.hpp"
#include "transport/tagged.hpp"

namespace cleave::worker {
namespace {

/// Whether a column can have this type, which was read from a file. If so, the size of a value does not overflow.
bool is_possible(const columns::Type& type) {
  if (type.is_array() && type.scalar == columns::Scalar::Str) return false;
  auto bytes = static_cast<std::int64_t>(byte_width(type.scalar));
  return std::ranges::all_of(
      type.shape, [&](std::int64_t extent) { return extent >= 0 && !__builtin_mul_overflow(bytes, extent, &bytes); });
}

}  // namespace

std::string encode_heading(const PartHeading& heading) { return transport::encode_tagged(heading); }

std::string pack(const Label& label, const columns::Batch& batch) {
  PartHeading heading{label, std::vector<columns::Type>(batch.columns.size()), batch.rows, batch.uncombined};
  std::ranges::transform(batch.columns, heading.types.begin(), &columns::Column::type);
  std::string bytes = encode_heading(heading);
  io::put_batch(bytes, batch);
  return bytes;
}

Label label_of(std::string_view part) { return transport::decode_tagged_front<PartHeading>(part).label; }

columns::Batch unpack(std::string part) {
  const auto owner = std::make_shared<const std::string>(std::move(part));
  std::string_view bytes = *owner;
  const auto heading = transport::decode_tagged_front<PartHeading>(bytes);
  if (!std::ranges::all_of(heading.types, is_possible)) {
    throw transport::NetworkError("a part of a checkpoint has a column of no known type");
  }
  columns::Batch batch = io::take_batch(bytes, owner, heading.types, heading.rows);
  if (!bytes.empty() || batch.rows == 0) throw transport::NetworkError("a part of a checkpoint is not one batch");
  batch.uncombined = heading.uncombined;
  return batch;
}

void Snapshot::add(Holder holder, plan::StageId stage, std::size_t port, std::uint8_t kind, const columns::Batch& batch,
                   std::uint32_t version, std::vector<std::string> names) {
  if (is_survey() && holder == Holder::Queue) note_waiting(stage, port, batch);
  const bool is_broadcast = holder == Holder::BroadcastState;
  if (batch.rows == 0 || (is_broadcast ? is_survey() : !takes(stage, port, batch.rows))) return;
  if (holder == Holder::Queue && !open_) return queued_[{stage, port}].push_back(batch);
  const plan::Stage& owner = plan_.stages[stage];
  if (holder == Holder::Queue) names = owner.inputs[port].names;
  std::string part =
      pack({holder, stage, port, kind, member_, version, owner.stream, owner.title, std::move(names)}, batch);
  if (is_broadcast) return contents_.broadcast.push_back(std::move(part));
  (open_ ? open_bytes_ : loose_bytes_) += part.size();
  (open_ ? contents_.segments[*open_] : loose_).push_back(set_aside(std::move(part)));
  // A segment is filed in memory.
  if (loose_bytes_ >= state::ChangeLog::usual_segment_bytes) close_loose();
}

void Snapshot::add_queued(plan::StageId stage, std::size_t port, std::span<const spill::Piece> pieces,
                          spill::PieceLog& log) {
  std::size_t rows = 0;
  for (const spill::Piece& piece : pieces) rows += piece.rows();
  if (!takes(stage, port, rows)) return;
  log.save(this, pieces, [&](std::size_t piece) { add(Holder::Queue, stage, port, 0, pieces[piece].read()); });
}

Snapshot::Part Snapshot::set_aside(std::string bytes) {
  if (bytes.size() > room_) return {.spilled = store_->write(bytes)};
  room_ -= bytes.size();
  return {std::move(bytes)};
}

std::string Snapshot::Part::take() {
  if (spilled) {
    bytes.resize(spilled->size());
    std::exchange(spilled, nullptr)->read(bytes.data());
  }
  return std::move(bytes);
}

void Snapshot::close_loose() {
  if (loose_.empty()) return;
  contents_.segments[++history_->last] = std::exchange(loose_, {});
  keep({&history_->last, 1}, std::nullopt);
  loose_bytes_ = 0;
}

void Snapshot::note_waiting(plan::StageId stage, std::size_t port, const columns::Batch& batch) {
  if (batch.rows == 0 || !batch.position) return;
  Waiting& waiting = waiting_[plan_.stages[plan_.stages[stage].inputs[port].stage].origin];
  waiting.bytes += columns::weigh(batch);
  waiting.frontier = std::max(waiting.frontier, columns::position_bytes(*batch.position, batch.rows - 1));
}

std::vector<message::Lead> Snapshot::leads() const {
  std::vector<message::Lead> leads;
  for (const auto& [origin, waiting] : waiting_) {
    if (waiting.bytes >= columns::small_batch_bytes) leads.push_back({origin, member_, waiting.frontier});
  }
  return leads;
}

bool Snapshot::is_copy(plan::StageId stage, std::size_t port) const {
  return plan_.stages[stage].inputs[port].route == plan::Route::Replicate;
}

bool Snapshot::saves(plan::StageId stage, std::size_t port) const {
  return !is_survey() && (!is_copy(stage, port) || std::ranges::count(chosen_, stage) != 0);
}

bool Snapshot::takes(plan::StageId stage, std::size_t port, std::size_t rows) {
  if (is_survey() && is_copy(stage, port)) copied_rows_[stage] += rows;
  return saves(stage, port);
}

std::vector<message::Copy> Snapshot::copies() const {
  std::vector<message::Copy> copies;
  copies.reserve(copied_rows_.size());
  for (const auto& [stage, rows] : copied_rows_) copies.push_back({stage, rows});
  return copies;
}

state::SegmentId Snapshot::open() {
  open_bytes_ = 0;
  return open_.emplace(++history_->last);
}

void Snapshot::keep(std::span<const state::SegmentId> chain, std::optional<std::size_t> keys) {
  contents_.chains.push_back({{chain.begin(), chain.end()}, keys});
}

Snapshot::Contents Snapshot::finish() {
  std::erase_if(history_->queues, [&](const auto& entry) { return !queued_.contains(entry.first); });
  for (const auto& [port, batches] : queued_) {
    history_->queues[port].save(this, batches, [this, &id = port](const columns::Batch& batch) {
      add(Holder::Queue, id.first, id.second, 0, batch);
    });
  }
  close_loose();
  history_->kept.clear();
  for (const Contents::Kept& chain : contents_.chains)
    history_->kept.insert(chain.segments.begin(), chain.segments.end());
  return std::move(contents_);
}

}  // namespace cleave::worker
