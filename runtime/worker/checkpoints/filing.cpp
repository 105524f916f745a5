#include "runtime/worker/checkpoints/filing.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/columns/merge.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/worker/exchange/blocks.hpp"

namespace cleave::worker {
namespace {

constexpr int key_group_bits = 10;
constexpr std::uint32_t key_groups = 1U << key_group_bits;
/// Key groups share a part until it has so many bytes, which repay its heading.
constexpr std::size_t least_part_bytes = std::size_t{32} << 10;

/// Batches of one table and layout, which can be joined.
struct TableRun {
  Label label;
  std::vector<columns::Batch> batches{};
  std::size_t bytes = 0;

  [[nodiscard]] bool goes_on_with(const columns::Batch& next) const {
    const columns::Batch& last = batches.back();
    return last.uncombined == next.uncombined && last.position.has_value() == next.position.has_value() &&
           std::ranges::equal(last.columns, next.columns, {}, &columns::Column::type, &columns::Column::type) &&
           (!next.position || (last.position->type == next.position->type &&
                               frontier_after(last) <= columns::position_bytes(*next.position, 0)));
  }
};

std::vector<TableRun> runs_of(std::vector<std::string> saved) {
  std::vector<TableRun> runs;
  std::map<std::tuple<Holder, plan::StageId, std::size_t, std::uint8_t>, std::size_t> latest;
  for (std::string& part : saved) {
    Label label = label_of(part);
    const std::size_t bytes = part.size();
    columns::Batch batch = unpack(std::move(part));
    std::size_t& index =
        latest.try_emplace({label.holder, label.stage, label.port, label.kind}, runs.size()).first->second;
    if (index == runs.size() || !runs[index].goes_on_with(batch)) {
      index = runs.size();
      runs.push_back({std::move(label)});
    }
    runs[index].batches.push_back(std::move(batch));
    runs[index].bytes += bytes;
  }
  return runs;
}

const plan::Port& port_of(const plan::Plan& plan, const Label& label) {
  return plan.stages.at(label.stage).inputs.at(label.port);
}

/// For each row, which of so many equal ranges its routing hash lies in.
void append_ranges(const plan::Port& port, const columns::Batch& batch, std::size_t count, columns::RowList& ranges) {
  std::vector<columns::Column> key;
  key.reserve(port.key.size());
  for (const std::size_t column : port.key) key.push_back(batch.columns.at(column));
  std::vector<std::uint64_t> hashes(batch.rows);
  columns::Router(port.grid).hash(key, hashes);
  for (const std::uint64_t hash : hashes) ranges.push_back(columns::shard_of_hash(hash, count));
}

/// Cuts the rows into parts of the size of a batch.
void append_parts(const Label& label, const columns::Batch& batch, HashRange range, std::vector<FiledPart>& parts) {
  for (std::size_t first = 0, rows = 0; first < batch.rows; first += rows) {
    columns::Batch some = columns::slice(batch, first, std::min(columns::batch_rows, batch.rows - first));
    rows = some.rows = columns::rows_within(some, columns::batch_bytes);
    parts.push_back({range, pack(label, some)});
  }
}

void file_by_key_group(const plan::Port& port, const TableRun& run, std::vector<FiledPart>& parts) {
  columns::RowList places;
  for (const columns::Batch& batch : run.batches) append_ranges(port, batch, key_groups, places);
  std::array<std::size_t, key_groups> counts{};
  for (const std::uint32_t group : places) ++counts[group];

  const std::size_t least_rows = std::max<std::size_t>(least_part_bytes * places.size() / run.bytes, 1);
  std::vector<HashRange> ranges;
  std::array<std::uint32_t, key_groups> part_of{};
  std::size_t rows = least_rows;
  for (std::uint32_t group = 0; group < key_groups; ++group) {
    if (counts[group] == 0) continue;
    const std::uint32_t first = group << (32 - key_group_bits);
    if (rows >= least_rows) {
      ranges.push_back({first});
      rows = 0;
    }
    rows += counts[group];
    ranges.back().last = first | ~std::uint32_t{0} >> key_group_bits;
    part_of[group] = ranges.size() - 1;
  }
  for (std::uint32_t& place : places) place = part_of[place];
  const std::vector<columns::Batch> divided = columns::partition(run.batches, places, ranges.size());
  for (std::size_t part = 0; part < ranges.size(); ++part) append_parts(run.label, divided[part], ranges[part], parts);
}

/// Rows that may go anywhere are spread over the writer's own hashes, so they stay with it if the count does.
HashRange point_within(StateShare writer, std::size_t place, std::size_t places) {
  const auto start = [&](std::uint64_t shard) { return ((shard << 32) + writer.shards - 1) / writer.shards; };
  const std::uint64_t first = start(writer.shard);
  const auto point = static_cast<std::uint32_t>(first + (start(writer.shard + 1) - first) * place / places);
  return {point, point};
}

}  // namespace

plan::Route restored_route(const plan::Plan& plan, const Label& label, const columns::Batch& batch) {
  if (label.holder == Holder::BroadcastState) return plan::Route::Replicate;
  const plan::Route route = port_of(plan, label).route;
  return route == plan::Route::Blocks && !batch.position ? plan::Route::Any : route;
}

std::optional<std::vector<columns::Batch>> divide_restored(const plan::Plan& plan, const Label& label,
                                                           const columns::Batch& batch, std::size_t shards) {
  if (shards == 1) return {};
  switch (restored_route(plan, label, batch)) {
    case plan::Route::Gather:
    case plan::Route::Any:
    case plan::Route::Replicate: return {};
    case plan::Route::Blocks: return Blocks(plan, port_of(plan, label)).deal({&batch, 1}, shards);
    case plan::Route::Hash: break;
  }
  columns::RowList owners;
  append_ranges(port_of(plan, label), batch, shards, owners);
  return columns::partition({&batch, 1}, owners, shards);
}

std::vector<FiledPart> file_parts(const plan::Plan& plan, StateShare writer, std::vector<std::string> saved) {
  std::vector<FiledPart> parts;
  std::vector<std::size_t> unplaced;
  for (const TableRun& run : runs_of(std::move(saved))) {
    const plan::Route route = restored_route(plan, run.label, run.batches.front());
    if (route == plan::Route::Hash) {
      file_by_key_group(port_of(plan, run.label), run, parts);
      continue;
    }
    std::size_t part = parts.size();
    append_parts(run.label, columns::concatenate(run.batches),
                 route == plan::Route::Gather ? HashRange{0, 0} : HashRange(), parts);
    for (; route == plan::Route::Any && part < parts.size(); ++part) unplaced.push_back(part);
  }
  for (std::size_t place = 0; place < unplaced.size(); ++place) {
    parts[unplaced[place]].range = point_within(writer, place, unplaced.size());
  }
  return parts;
}

std::vector<Chain> chains_for(const std::vector<Chain>& chains, const plan::WorkerId& worker, std::size_t shards) {
  std::vector<Chain> needed;
  for (const Chain& chain : chains) {
    if (chain.location != worker.location || chain.member != worker.member) continue;
    Chain own{chain.location, chain.member, chain.keys};
    std::ranges::copy_if(chain.files, std::back_inserter(own.files),
                         [&](const StateFile& file) { return file.range.reaches({worker.shard, shards}); });
    if (!own.files.empty()) needed.push_back(std::move(own));
  }
  return needed;
}

}  // namespace cleave::worker
