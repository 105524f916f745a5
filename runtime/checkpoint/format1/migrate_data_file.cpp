#include "runtime/checkpoint/format1/data_records.hpp"
#include "runtime/checkpoint/format1/decoding.hpp"
#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/checkpoint/metadata.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "transport/tagged.hpp"

namespace cleave::checkpoint::format1 {
namespace {

std::optional<io::Cursor> migrate_cursor(const std::optional<Cursor>& old) {
  if (!old) return {};
  return io::Cursor::numbered(old->file, old->offset);
}

InputMark migrate_input(const Marks::Input& old) {
  InputMark mark{.splits = old.blocks, .newest = old.newest, .cursor = migrate_cursor(old.cursor)};
  for (const Marks::Start& start : old.starts) {
    mark.starts.push_back(
        {.file = start.file, .line = start.line, .record = start.record, .counts_records = start.counts_records});
  }
  return mark;
}

CheckpointMetadata migrate_marks(const Marks& old) {
  CheckpointMetadata metadata{.generation = old.generation,
                              .rows_read = old.rows_read,
                              .bytes_read = old.bytes_read,
                              .bytes_written = old.bytes_written,
                              .late_rows = old.late,
                              .skipped_rows = old.skipped};
  for (const Marks::Input& input : old.inputs) metadata.inputs.push_back(migrate_input(input));
  for (const Marks::Round& loop : old.loops) {
    metadata.loops.push_back({.started = loop.started, .counter = loop.counter, .goes_on = loop.goes_on});
  }
  return metadata;
}

/// The stage of the exchange whose rows wait in this queue, if they may be uncombined.
const plan::Stage* exchange_of_uncombined(const worker::Label& label, const plan::Plan& plan) {
  if (label.holder != worker::Holder::Queue) return nullptr;
  const plan::Stage* stage = &plan.stages[label.stage];
  if (std::holds_alternative<plan::Group>(stage->action)) stage = &plan.stages.at(stage->inputs.at(0).stage);
  const auto* const exchange = std::get_if<plan::Exchange>(&stage->action);
  return exchange != nullptr && !exchange->uncombined.empty() ? stage : nullptr;
}

/// Format 1 tells uncombined rows by their ending before the accumulators. Combined ones have zeros for the arguments.
std::string mark_uncombined(const worker::Label& label, columns::Batch batch, const plan::Stage& exchange) {
  const std::ptrdiff_t arguments_end = std::ssize(std::get<plan::Exchange>(exchange.action).uncombined);
  batch.uncombined = std::ssize(batch.columns) == arguments_end;
  if (!batch.uncombined) {
    const std::ptrdiff_t arguments = std::ssize(batch.columns) - std::ssize(exchange.fields);
    require(0 < arguments && arguments < arguments_end && arguments_end < std::ssize(batch.columns));
    batch.columns.erase(batch.columns.begin() + arguments_end - arguments, batch.columns.begin() + arguments_end);
  }
  return worker::pack(label, batch);
}

}  // namespace

Head migrate_head(std::string_view record) {
  const auto old = transport::decode<HeadRecord>(record);
  Head head{.number = old.number,
            .job = old.job,
            .metadata = transport::encode_tagged(migrate_marks(transport::decode<Marks>(old.marks))),
            .lengths = old.lengths};
  for (const std::optional<Cursor>& cursor : old.cursors) head.cursors.push_back(migrate_cursor(cursor));
  return head;
}

std::string migrate_part(std::string_view part, const plan::Plan& plan) {
  using enum worker::Holder;
  const auto old = transport::decode_front<PartHeading>(part);
  require(old.stage < plan.stages.size());
  worker::PartHeading heading{
      .label = {.holder = look_up(std::array{Queue, KeyedState, BroadcastState, Launcher}, old.holder),
                .stage = old.stage,
                .port = old.port,
                .kind = old.kind,
                .member = old.member,
                .version = 1,
                .step = plan.stages[old.stage].title},
      .rows = old.rows};
  for (const Type& type : old.types) heading.types.push_back(migrate(type));
  std::string migrated = worker::encode_heading(heading).append(part);
  const plan::Stage* const exchange = exchange_of_uncombined(heading.label, plan);
  return exchange != nullptr ? mark_uncombined(heading.label, worker::unpack(std::move(migrated)), *exchange)
                             : migrated;
}

/// Format 1 has no hashes, so its files are not compared by them.
Hashes migrate_end(std::string_view record) {
  require(record.empty());
  return {};
}

}  // namespace cleave::checkpoint::format1
