#include "runtime/checkpoint/job_file.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <variant>

#include "planner/plan/stored_names.hpp"
#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/checkpoint/stored.hpp"

namespace cleave::checkpoint {
namespace {

std::uint64_t job_checksum(std::string_view identity, std::string_view plan) {
  return checksum(plan, checksum(identity));
}

/// The facts list the inputs and the outputs in their order.
Outline outline_from_facts(const JobFile& job) {
  Outline outline;
  for (const Fact& fact : job.identity) {
    if (fact.key.subject == Subject::Input) outline.inputs.push_back({fact.key.name, outline.inputs.size()});
    if (fact.key.subject == Subject::Output) outline.outputs.push_back({fact.key.name, outline.outputs.size()});
  }
  outline.rejects = outline.outputs.size();
  return outline;
}

}  // namespace

Outline Outline::of(const plan::Plan& plan) {
  Outline outline{.rejects = plan.outputs.size()};
  for (const ir::Input& input : plan.inputs) {
    Input& added = outline.inputs.emplace_back(Input{input.name, outline.inputs.size()});
    if (!input.watermark) continue;
    added.watermarked = input.watermark->field;
    added.allowance = input.watermark->allowance;
  }
  for (const ir::Output& output : plan.outputs) {
    outline.outputs.push_back({output.name, outline.outputs.size(), output.fields});
  }
  return outline;
}

std::vector<std::size_t> Outline::sink_numbers() const {
  std::vector<std::size_t> numbers(outputs.size() + 1, rejects);
  std::ranges::transform(outputs, numbers.begin(), &Output::number);
  return numbers;
}

JobFile JobFile::read(const io::FileStore& files, const std::string& name) {
  RecordReader reader(files, name);
  const std::string identity = reader.expect_next();
  const std::string plan = reader.expect_next();
  JobFile job{reader.name(), reader.version(), job_checksum(identity, plan),
              decode_stored(reader.name(), reader.version(), identity, format1::migrate_identity),
              decode_stored_plan(reader, plan)};
  const std::optional<std::string> outline = reader.next();
  job.has_outline = outline.has_value();
  job.outline = outline ? decode_in(job.name, [&] { return transport::decode_tagged<Outline>(*outline); })
                        : outline_from_facts(job);
  return job;
}

plan::Plan JobFile::plan() const {
  plan::Plan plan;
  for (const Fact& fact : identity) {
    if (fact.key.subject != Subject::Members) continue;
    plan.locations.push_back({fact.key.name, std::strtoull(fact.value.text.c_str(), nullptr, 10)});
  }
  for (const Outline::Input& input : outline.inputs) {
    ir::Input& added = plan.inputs.emplace_back();
    added.name = input.name;
    if (input.watermarked) added.watermark = {*input.watermarked, input.allowance};
  }
  for (const Outline::Output& output : outline.outputs) plan.outputs.push_back({output.name, output.fields});
  adopt_stored_plan(name, stored, plan);
  for (const plan::Stage& stage : plan.stages) {
    const auto* const write = std::get_if<plan::Write>(&stage.action);
    if (write != nullptr && !has_outline) plan.outputs.at(write->output).fields = plan.fields(stage.inputs.at(0));
  }
  return plan;
}

JobRecords::JobRecords(const Identity& identity, const plan::Plan& plan, const Outline& outline)
    : records{transport::encode_tagged(identity), encode_stored_plan(plan), transport::encode_tagged(outline)},
      checksum(job_checksum(records[0], records[1])) {}

}  // namespace cleave::checkpoint
