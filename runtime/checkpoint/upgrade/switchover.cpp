#include "runtime/checkpoint/upgrade/switchover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "runtime/checkpoint/saved_job.hpp"
#include "runtime/checkpoint/stored.hpp"
#include "runtime/checkpoint/upgrade/rewriting.hpp"
#include "runtime/io/address.hpp"
#include "runtime/worker/watermark_flows.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

using Places = std::vector<std::optional<std::size_t>>;

/// An item for each place. A list that is empty says that nothing is known, and stays so.
template <class Item>
std::vector<Item> rearranged(const std::vector<Item>& old, const Places& places) {
  std::vector<Item> items(old.empty() ? 0 : places.size());
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (places[index] && *places[index] < old.size()) items[index] = old[*places[index]];
  }
  return items;
}

}  // namespace

Switchover::Switchover(const Folder& folder, const JobFile& job, const LastRun& last_run, const Manifest& candidates,
                       bool committed, Program after, const io::Bindings& bindings)
    : folder_(folder),
      job_(job),
      last_run_(last_run),
      after_(after),
      bindings_(bindings),
      before_(job.plan()),
      old_head_(read_checkpoint(candidates, committed)),
      endpoints_(folder, job, {before_, last_run.identity}, after, bindings, old_head_ ? &*old_head_ : nullptr),
      watermarks_(watermarks()),
      takeover_(programs(), std::move(tables_)) {
  choose_facts();
  if (old_head_) convert_head();
}

std::optional<Head> Switchover::read_checkpoint(const Manifest& candidates, bool committed) {
  return read_newest_whole(folder_.files(), job_, candidates, committed, [this](const Head& head) {
    Takeover::Tables tables;
    SavedParts(folder_.files(), head, before_).visit_headings([&](const worker::PartHeading& heading, std::size_t) {
      tables.try_emplace(Takeover::id_of(heading.label, heading.uncombined), heading);
    });
    tables_ = std::move(tables);
  });
}

CheckpointMetadata Switchover::old_metadata() const {
  const Head& head = old_head_.value();
  return decode_in(folder_.files().place_of(Folder::data_name(head.number)),
                   [&] { return transport::decode_tagged<CheckpointMetadata>(head.metadata); });
}

/// Without an outline, the old allowances are not known.
Watermarks Switchover::watermarks() const {
  Watermarks::Marks old(before_.inputs.size());
  Watermarks::Marks fresh(after_.plan.inputs.size());
  if (old_head_ && job_.has_outline) {
    const std::vector<InputMark> marks = old_metadata().inputs;
    for (std::size_t input = 0; input < old.size(); ++input) {
      if (!reads_files(last_run_.identity, before_.inputs[input].name)) old[input] = marks.at(input);
    }
    for (std::size_t input = 0; input < fresh.size(); ++input) {
      const std::optional<std::size_t> from = endpoints_.inputs()[input];
      if (from && old[*from]) fresh[input] = endpoints_.adapt(input, marks[*from]);
    }
  }
  return {before_, std::move(old), after_.plan, std::move(fresh)};
}

Takeover::Programs Switchover::programs() const {
  Takeover::Programs programs{before_, after_.plan, watermarks_, Naming::Exact, {}, endpoints_.files()};
  if (!job_.has_outline) {
    programs.naming = same_fact(job_.identity, after_.identity, {Subject::Program}) ? Naming::ByPlace : Naming::Fused;
  }
  for (const ir::Input& input : before_.inputs)
    programs.had_files.push_back(reads_files(last_run_.identity, input.name));
  for (std::size_t output = 0; output < after_.plan.outputs.size(); ++output) {
    if (!endpoints_.outputs()[output]) programs.new_outputs.insert(after_.plan.outputs[output].name);
  }
  return programs;
}

std::optional<std::size_t> Switchover::continued_input(std::size_t input) const {
  const bool starts_again = takeover_.rereads(input) && reads_files(last_run_.identity, after_.plan.inputs[input].name);
  return starts_again ? std::nullopt : endpoints_.inputs()[input];
}

void Switchover::choose_facts() {
  identity_ = after_.identity;
  const auto keep_old = [this](const auto& is_kept) {
    std::erase_if(identity_, is_kept);
    std::ranges::copy_if(last_run_.identity, std::back_inserter(identity_), is_kept);
  };
  keep_old(
      [](const Fact& fact) { return fact.key.subject == Subject::Rejects || fact.key.subject == Subject::Failures; });
  for (std::size_t input = 0; input < after_.plan.inputs.size(); ++input) {
    const std::string& name = after_.plan.inputs[input].name;
    if (!continued_input(input)) continue;
    // Each split of a journal says how it is laid out, so the rows to come may have another format.
    const Fact::Key format{Subject::InputFormat, name};
    const bool is_free = !starts_over(bindings_.sources[input]) && !reads_files(last_run_.identity, name);
    keep_old([&](const Fact& fact) { return fact.key.is_of_input(name) && !(is_free && fact.key == format); });
  }
}

void Switchover::convert_head() {
  const Head& old = *old_head_;
  Places inputs;
  inputs.reserve(after_.plan.inputs.size());
  for (std::size_t input = 0; input < after_.plan.inputs.size(); ++input) inputs.push_back(continued_input(input));
  Places sinks = endpoints_.outputs();
  if (old.lengths.size() > before_.outputs.size()) sinks.emplace_back(before_.outputs.size());

  CheckpointMetadata metadata = old_metadata();
  metadata.inputs = rearranged(metadata.inputs, inputs);
  convert_marks(metadata.inputs);
  metadata.loops = rearranged(metadata.loops, takeover_.continued_loops());
  Head& head = head_.emplace(old);
  head.spent.clear();
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input] && std::ranges::count(old.spent, *inputs[input]) != 0) head.spent.push_back(input);
  }
  head.number = folder_.data_files().front() + 1;
  head.metadata = transport::encode_tagged(metadata);
  head.cursors = rearranged(old.cursors, inputs);
  head.hashes = {rearranged(old.hashes.inputs, inputs), rearranged(old.hashes.outputs, sinks)};
  head.lengths = rearranged(old.lengths, sinks);
  head.ledgers = rearranged(old.ledgers, sinks);
  head.chains.clear();
  head.upgraded = true;
}

void Switchover::convert_marks(std::vector<InputMark>& marks) {
  const std::vector<StagePair> operators = takeover_.continued_operators();
  for (std::size_t input = 0; input < marks.size(); ++input) {
    InputMark& mark = marks[input];
    const std::int64_t newest = mark.newest;
    if (continued_input(input)) mark = endpoints_.adapt(input, std::move(mark));
    const ir::Input& declared = after_.plan.inputs[input];
    const bool is_new = mark.newest == worker::earliest_time && !takeover_.rereads(input);
    if (const auto first = is_new ? watermarks_.first_watermark(input, operators) : std::nullopt) {
      const ir::Watermark& watermark = declared.watermark.value();
      mark.stamped = io::Address(bindings_.sources[input]).option("stamp") == declared.fields[watermark.field].name;
      mark.newest = worker::after_steps(*first, {ir::add_step(mark.stamped ? 0 : watermark.allowance)});
    } else if (mark.newest <= newest) {
      continue;
    }
    if (!mark.stamped) standstills_.push_back(describe_standstill(declared, mark));
  }
}

std::vector<Obstacle> Switchover::obstacles() const {
  std::vector<Obstacle> all = takeover_.obstacles();
  std::ranges::copy(endpoints_.obstacles(), std::back_inserter(all));
  return all;
}

std::optional<std::string> Switchover::refusal(bool drops) const {
  std::vector<Obstacle> all = obstacles();
  if (drops) std::erase_if(all, [](const Obstacle& one) { return !one.why.empty(); });
  if (all.empty()) return {};
  std::string text;
  for (const Obstacle& one : all) {
    text += one.why.empty() ? "\n  " + one.what : fmt::format("\n  nothing takes {}: {}", one.what, one.why);
  }
  if (std::ranges::any_of(all, &Obstacle::is_passing)) {
    text += "\nResume with the old program and suspend it, so that no rows are on their way, and then upgrade.";
  }
  if (std::ranges::all_of(all, [](const Obstacle& one) { return one.why.empty(); })) return text;
  if (programs().naming == Naming::ByPlace && same_fact(job_.identity, after_.identity, {Subject::Settings})) {
    return text;
  }
  if (!job_.has_outline) {
    text +=
        "\nAn earlier Cleave began this job, and recorded less. First resume it with the old program and `--upgrade`, "
        "which records the rest.";
  }
  return text + "\nWith `--upgrade=drop` the job goes on without what nothing takes.";
}

void Switchover::remove_unlisted(const Outline& unwanted, const Outline& wanted) const {
  for (const Outline::Input& input : unwanted.inputs) {
    if (std::ranges::count(wanted.inputs, input.number, &Outline::Input::number) == 0)
      folder_.remove_journal(input.number);
  }
  for (const Outline::Output& output : unwanted.outputs) {
    if (std::ranges::count(wanted.outputs, output.number, &Outline::Output::number) == 0) {
      folder_.remove_output(output.number);
    }
  }
}

void Switchover::commit() {
  const Outline& outline = endpoints_.outline();
  const JobRecords job(identity_, after_.plan, outline);
  // A kill in an earlier upgrade may have left files under the new numbers, and rules under the new names.
  remove_unlisted(outline, job_.outline);
  LastRun run = last_run_;
  run.job = job_.checksum;
  run.keep_verdicts(after_.identity);
  const auto is_gone = [&](const std::string& input) {
    return std::ranges::count(before_.inputs, input, &ir::Input::name) == 0;
  };
  std::erase_if(run.journals, [&](const ReplayRules& rules) { return is_gone(rules.input); });
  if (run.stop && is_gone(run.stop->input)) run.stop.reset();
  if (job_.version != 1) run.write(folder_);

  if (head_) {
    RewrittenState state =
        rewrite_state({folder_.files(), *old_head_, before_}, takeover_, after_.plan, folder_.files());
    head_->job = job.checksum;
    head_->chains = std::move(state.chains);
    folder_.files().put(Folder::data_name(head_->number), encode_data_file(*head_, std::move(state.own_parts)));
    // Each program passes over the checkpoint of the other.
    const Heads both{*head_, *old_head_};
    folder_.keep_only(numbers_of(both), state_files_of(both));
  }
  folder_.write_job(job.records);
  remove_unlisted(job_.outline, outline);

  const std::string folder = folder_.path().string();
  for (const Obstacle& one : obstacles()) warn(fmt::format("{}: dropped {}: {}", folder, one.what, one.why));
  if (!head_) return;
  for (const std::string& remark : takeover_.remarks()) warn(fmt::format("{}: {}", folder, remark));
  for (const std::string& remark : standstills_) warn(fmt::format("{}: {}", folder, remark));
}

}  // namespace cleave::checkpoint::upgrade
