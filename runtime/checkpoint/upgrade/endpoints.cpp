#include "runtime/checkpoint/upgrade/endpoints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "planner/ir/period.hpp"
#include "runtime/checkpoint/inputs/entry_log.hpp"
#include "runtime/checkpoint/inputs/input_files.hpp"
#include "runtime/checkpoint/inputs/journal_entry.hpp"
#include "runtime/checkpoint/log.hpp"
#include "runtime/checkpoint/outputs/spool.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/format.hpp"
#include "runtime/worker/watermark_flows.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

bool same_fields(const std::vector<ir::Field>& one, const std::vector<ir::Field>& other) {
  return std::ranges::equal(
      one, other, [](const ir::Field& a, const ir::Field& b) { return a.name == b.name && a.type == b.type; });
}

/// A layout says which field each value of a text is for, and leaves its type to the program.
bool fits_layout(const std::vector<ir::Field>& old, const std::vector<ir::Field>& fresh, const std::string& layout) {
  const auto fits = [](const ir::Field& before, const ir::Field& after) {
    return before.name == after.name && before.type.shape == after.type.shape &&
           (after.type.optional || !before.type.optional);
  };
  return same_fields(old, fresh) ||
         (io::format_of(io::decode_layout(layout)).info().is_text && std::ranges::equal(old, fresh, fits));
}

/// Their clients did not outlast the old launcher.
bool has_replies(const Identity& identity, const std::string& output) {
  const Fact* const format = find_fact(identity, {Subject::OutputFormat, output});
  return format != nullptr &&
         (format->value.text.find("?to=") != std::string::npos || format->value.text.find("&to=") != std::string::npos);
}

template <class Item>
std::optional<std::size_t> place_of_name(const std::vector<Item>& items, const std::string& name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? std::nullopt : std::optional<std::size_t>(found - items.begin());
}

}  // namespace

Endpoints::Endpoints(const Folder& folder, const JobFile& job, Program before, Program after,
                     const io::Bindings& bindings, const Head* head)
    : folder_(folder),
      job_(job),
      before_(before),
      after_(after),
      bindings_(bindings),
      head_(head),
      outline_(Outline::of(after.plan)) {
  std::size_t unused = std::ranges::max(job.outline.sink_numbers()) + 1;
  for (const Outline::Input& input : job.outline.inputs) unused = std::max(unused, input.number + 1);
  outline_.rejects = job.outline.rejects;
  for (std::size_t input = 0; input < outline_.inputs.size(); ++input) {
    match_input(input);
    outline_.inputs[input].number = inputs_[input] ? job.outline.inputs[*inputs_[input]].number : unused++;
  }
  for (std::size_t output = 0; output < outline_.outputs.size(); ++output) {
    match_output(output);
    outline_.outputs[output].number = outputs_[output] ? job.outline.outputs[*outputs_[output]].number : unused++;
  }
  note_leftovers();
}

void Endpoints::match_input(std::size_t input) {
  const ir::Input& fresh = after_.plan.inputs[input];
  const std::optional<std::size_t> place = inputs_.emplace_back(place_of_name(before_.plan.inputs, fresh.name));
  files_.push_back(look_at_files(input));
  if (!place || files_.back() != Files::None || reads_files(before_.identity, fresh.name)) return;

  const ir::Input& old = before_.plan.inputs[*place];
  if (!same_fields(old.fields, fresh.fields) && starts_over(bindings_.sources[input])) {
    obstacles_.push_back({fmt::format("input `{}` is read again from its start, so its fields must stay", old.name)});
    return;
  }
  const bool is_stricter = job_.has_outline && fresh.watermark &&
                           (!keeps_watermarked_field(input) || fresh.watermark->allowance < old.watermark->allowance);
  if (same_fields(old.fields, fresh.fields) && !is_stricter) return;
  for (const std::string& layout : unread_layouts(*place)) {
    if (!is_stricter && fits_layout(old.fields, fresh.fields, layout)) continue;
    obstacles_.push_back(
        {.what = fmt::format("the journal of input `{}` has rows past the checkpoint, which {}", old.name,
                             is_stricter ? "its new watermark could make late" : "were laid out for its old fields"),
         .is_passing = true});
    return;
  }
}

Files Endpoints::look_at_files(std::size_t input) const {
  const std::string& name = after_.plan.inputs[input].name;
  if (is_missing(after_.identity, name)) return Files::Gone;
  if (!reads_files(after_.identity, name)) return Files::None;
  const std::optional<std::size_t> old = inputs_[input];
  if (!old || head_ == nullptr || !head_->cursors[*old]) return Files::Same;
  const auto is_of_it = [&](const Difference& change) { return change.key.is_of_input(name); };
  const bool is_same =
      std::ranges::none_of(differences(before_.identity, after_.identity), is_of_it) &&
      (head_->hashes.inputs.empty() || still_holds(bindings_.sources[input], head_->hashes.inputs[*old]));
  return is_same ? Files::Same : Files::Changed;
}

std::set<std::string> Endpoints::unread_layouts(std::size_t old) const {
  const std::string name = Folder::journal_name(job_.outline.inputs[old].number);
  Log log(folder_.path(), name, true);
  std::uint64_t position = head_ == nullptr ? 0 : head_->cursors[old].value_or(io::Cursor{}).number();
  log.require(position, position);
  std::set<std::string> layouts;
  EntryLog entries(log, folder_.files().place_of(name));
  while (position < log.end()) {
    const JournalEntry entry = entries.read(position);
    if (entry.kind == JournalEntry::Kind::Split && entry.split.has_rows()) layouts.insert(entry.split.layout);
  }
  return layouts;
}

bool Endpoints::keeps_watermarked_field(std::size_t input) const {
  const ir::Input& fresh = after_.plan.inputs[input];
  const ir::Input& old = before_.plan.inputs[inputs_[input].value()];
  return old.watermark && fresh.watermark &&
         same_fields({old.fields.at(old.watermark->field)}, {fresh.fields[fresh.watermark->field]});
}

InputMark Endpoints::adapt(std::size_t input, InputMark mark) const {
  if (!job_.has_outline) return mark;
  if (!keeps_watermarked_field(input)) {
    mark.newest = mark.furthest = worker::earliest_time;
    mark.stamped = false;
    for (InputMark::Sender& sender : mark.senders) sender.newest = worker::earliest_time;
    return mark;
  }
  // Windows that have closed must not open again. Nor may the watermark go on before a row comes, since `newest` may be
  // what an earlier upgrade made it.
  const std::int64_t more =
      after_.plan.inputs[input].watermark->allowance - before_.plan.inputs[*inputs_[input]].watermark->allowance;
  if (!mark.stamped && mark.newest != worker::earliest_time) {
    mark.newest = worker::after_steps(mark.newest, {ir::add_step(more)});
    if (more < 0) mark.furthest = std::min(mark.furthest, mark.newest);
  }
  return mark;
}

void Endpoints::match_output(std::size_t output) {
  const ir::Output& fresh = after_.plan.outputs[output];
  const std::optional<std::size_t> old = place_of_name(before_.plan.outputs, fresh.name);
  if (outputs_.emplace_back(old && may_append(*old, output) ? old : std::nullopt)) return;
  const io::SinkRequest request{bindings_.sinks[output], fresh.fields, true};
  std::error_code missing;
  if (!io::writes_file(request) || std::filesystem::file_size(io::target_of(request), missing) == 0 || missing) return;
  obstacles_.push_back(
      {fmt::format("output `{}` {}, and {} is not empty; move it away, or name another file", fresh.name,
                   old ? "has other columns or another format" : "is new", io::target_of(request))});
}

bool Endpoints::may_append(std::size_t old, std::size_t output) const {
  const ir::Output& fresh = after_.plan.outputs[output];
  for (const Subject subject : {Subject::Output, Subject::OutputFormat}) {
    if (!same_fact(before_.identity, after_.identity, {subject, fresh.name})) return false;
  }
  const std::vector<ir::Field>& fields = before_.plan.outputs[old].fields;
  if (same_fields(fields, fresh.fields)) return true;
  const io::SinkRequest request{bindings_.sinks[output], fresh.fields, true};
  if (ir::period_among(fields) || ir::period_among(fresh.fields) || io::encodes_batches(request.address)) return false;
  // Such a file is cut back to nothing.
  if (io::writes_file(request) && (head_ == nullptr || head_->lengths[old] == 0)) return true;
  return io::framing_of({request.address, fields, true}).header == io::framing_of(request).header;
}

/// Finds the rows that only the files of an old input or output have.
void Endpoints::note_leftovers() {
  for (std::size_t old = 0; old < job_.outline.inputs.size(); ++old) {
    const std::string& name = job_.outline.inputs[old].name;
    if (std::ranges::count(inputs_, old) != 0 || reads_files(before_.identity, name)) continue;
    if (unread_layouts(old).empty()) continue;
    obstacles_.push_back(
        {fmt::format("the journalled rows of input `{}`", name), "the new program does not read it", true});
  }
  for (std::size_t old = 0; head_ != nullptr && old < job_.outline.outputs.size(); ++old) {
    const Outline::Output& output = job_.outline.outputs[old];
    if (std::ranges::count(outputs_, old) != 0 || has_replies(before_.identity, output.name)) continue;
    const std::optional<std::uint64_t> delivered = Spool::delivered(folder_.path(), Folder::output_name(output.number));
    if (!delivered || *delivered >= head_->lengths[old]) continue;
    obstacles_.push_back({fmt::format("the rows that output `{}` has yet to deliver", output.name),
                          "it is gone, or has other columns or another format"});
  }
}

}  // namespace cleave::checkpoint::upgrade
