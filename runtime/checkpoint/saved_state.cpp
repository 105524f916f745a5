#include "runtime/checkpoint/saved_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "planner/ir/wording.hpp"
#include "runtime/checkpoint/copied_files.hpp"
#include "runtime/columns/fields.hpp"
#include "runtime/state/key_table.hpp"
#include "runtime/state/radix_sort.hpp"

namespace cleave::checkpoint {
namespace {

std::optional<std::string> read_whole(const io::FileStore& files, const std::string& name) {
  return files.read(name, 0, ~std::uint64_t{0});
}

/// A loop saves what it keeps as rows that wait to enter it.
bool is_state(const plan::Plan& plan, const worker::Label& label) {
  return label.holder != worker::Holder::Launcher &&
         (label.holder != worker::Holder::Queue || plan.stages[label.stage].loop ||
          plan.stages[label.stage].inputs.size() == 2);
}

bool is_listed(const plan::Stage& stage, const OperatorName& name) {
  return name.kind != "input" && name.kind != "output" && !std::holds_alternative<plan::Renumber>(stage.action) &&
         !std::holds_alternative<plan::Range>(stage.action) && (!stage.loop || name.kind == "carry");
}

}  // namespace

SavedState::SavedState(const std::string& folder) : files_(std::make_unique<CopiedFiles>(io::open_file_store(folder))) {
  const std::unique_ptr<io::FileStore> source = io::open_file_store(folder);
  // A job removes files only after it has changed its manifest. Each try reads only the files that are new to it.
  for (std::optional<std::string> manifest = read_whole(*source, Folder::manifest_name);;) {
    if (!manifest) {
      throw RunError(fmt::format("{}: error: {}", source->place(),
                                 read_whole(*source, Folder::finished_name)
                                     ? "the job here has finished, and its state is gone"
                                     : "there is no checkpoint here"));
    }
    try {
      copy_newest(*source, parse_manifest(source->place_of(Folder::manifest_name), *manifest));
      return;
    } catch (const Damaged&) {
      if (std::exchange(manifest, read_whole(*source, Folder::manifest_name)) == manifest) throw;
    }
  }
}

void SavedState::copy_newest(const io::FileStore& folder, const Manifest& manifest) {
  const JobFile job = JobFile::read(folder);
  plan_ = job.plan();
  const auto copy = [this](const Head& head) {
    for (const worker::StateFile& file : head.state_files()) {
      if (!files_->read(file.name, 0, 0)) throw Damaged(files_->place_of(file.name), "the file is missing");
    }
  };
  head_ = read_newest_whole(*files_, job, manifest, true, copy).value();
}

std::vector<SavedState::Operator> SavedState::operators() const {
  const std::vector<std::optional<OperatorName>> names = name_operators(plan_);
  std::map<plan::StageId, Operator> found;
  const auto entry_of = [&](plan::StageId id) -> Operator& {
    const plan::Stage& stage = plan_.stages[id];
    const auto [entry, is_new] = found.try_emplace(id, Operator{*names[id], plan_.locations.at(stage.location).name});
    if (!is_new) return entry->second;
    entry->second.key_names = columns::names_of(plan_.fields(stage.inputs.at(0)));
    // The only key of a window that is dealt out in blocks is the planner's.
    const auto* const window = std::get_if<plan::Window>(&stage.action);
    entry->second.key_names.resize(window != nullptr && window->block_windows != 0 ? 0 : key_count(stage));
    return entry->second;
  };
  for (plan::StageId id = 0; id < names.size(); ++id) {
    if (names[id] && is_listed(plan_.stages[id], *names[id])) entry_of(id);
  }
  const auto counts = [&](const worker::Label& label) {
    return names[label.stage] && is_state(plan_, label) && names[label.stage]->kind != "range";
  };
  const SavedParts parts(*files_, head_, plan_);
  parts.visit_headings([&](const worker::PartHeading& heading, std::size_t bytes) {
    if (counts(heading.label)) entry_of(heading.label.stage).bytes += bytes;
  });
  std::map<std::pair<plan::StageId, std::size_t>, state::KeyTable> keys;  // By stage and member.
  parts.visit_rows([&](const worker::Label& label, const columns::Batch& batch) {
    if (!counts(label)) return;
    Operator& entry = entry_of(label.stage);
    entry.rows += batch.rows;
    if (batch.columns.size() < entry.key_names.size()) return;
    std::vector<columns::Type> types;
    types.reserve(entry.key_names.size());
    for (std::size_t key = 0; key < entry.key_names.size(); ++key) {
      types.emplace_back(batch.columns[key].type).optional = true;
    }
    state::KeyTable& table = keys.try_emplace({label.stage, label.member}, types).first->second;
    entry.keys -= table.size();
    table.insert(batch);
    entry.keys += table.size();
  });
  std::vector<Operator> listed;
  listed.reserve(found.size());
  for (auto& [id, entry] : found) listed.push_back(std::move(entry));
  return listed;
}

plan::StageId SavedState::find_scan(const std::string& stream, std::size_t place) const {
  const std::vector<std::optional<OperatorName>> names = name_operators(plan_);
  std::set<std::string> streams;
  std::vector<plan::StageId> scans;
  for (plan::StageId id = 0; id < names.size(); ++id) {
    if (!names[id] || names[id]->kind != "scan" || plan_.stages[id].loop) continue;
    streams.insert(names[id]->stream);
    if (names[id]->stream == stream) scans.push_back(id);
  }
  if (scans.empty()) {
    throw ProgramError(fmt::format(
        "{}: error: no stream named `{}` has a `scan`; {}", files_->place(), stream,
        streams.empty() ? "nor has any other" : fmt::format("choose from `{}`", fmt::join(streams, "`, `"))));
  }
  if (place > scans.size() || (place == 0 && scans.size() != 1)) {
    throw ProgramError(fmt::format("{}: error: `{}` has {}; choose one with `--scan N`, from 1", files_->place(),
                                   stream, counted(scans.size(), "scan")));
  }
  return scans[std::max<std::size_t>(place, 1) - 1];
}

SavedState::Rows SavedState::scan_rows(const std::string& stream, std::size_t place) const {
  const plan::StageId id = find_scan(stream, place);
  const plan::Stage& stage = plan_.stages[id];
  const auto& scan = std::get<plan::Compute>(stage.action);
  Rows rows{plan_.fields(stage.inputs.at(0)), {}};
  rows.fields.resize(scan.keys);
  const auto unused_name = [&](std::string name) {
    while (std::ranges::count(rows.fields, name, &ir::Field::name) != 0) name += '_';
    return name;
  };
  for (const plan::RecordColumn& column : scan.state.columns) {
    rows.fields.push_back({unused_name(column.field.name), column.field.type});
  }
  const std::size_t width = rows.fields.size();
  const bool has_members = plan_.locations.at(stage.location).members != 1;
  if (has_members) rows.fields.insert(rows.fields.begin(), {unused_name("member"), {columns::Scalar::I64}});

  std::vector<columns::Batch> batches;
  SavedParts(*files_, head_, plan_).visit_rows([&](const worker::Label& label, columns::Batch batch) {
    if (label.stage != id || label.holder != worker::Holder::KeyedState) return;
    batch.columns.resize(width);
    if (has_members) {
      const columns::Column members = columns::Column::make({columns::Scalar::I64}, batch.rows);
      std::fill_n(members.as<std::size_t>(), batch.rows, label.member);
      batch.columns.insert(batch.columns.begin(), members);
    }
    batches.push_back(std::move(batch));
  });
  if (batches.empty()) return rows;
  rows.batch = columns::concatenate(std::exchange(batches, {}));
  if (rows.batch.rows == 1) return rows;
  const std::vector<std::uint8_t> descending(scan.keys + (has_members ? 1 : 0));
  rows.batch = columns::gather(
      rows.batch, state::radix_sort(state::encode_sort_keys(rows.batch, descending, nullptr), rows.batch.rows));
  return rows;
}

}  // namespace cleave::checkpoint
