#include "runtime/checkpoint/identity/stored_plan.hpp"

#include "planner/plan/stored_names.hpp"
#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/checkpoint/stored.hpp"

namespace cleave::checkpoint {

StoredPlan stored_part_of(const plan::Plan& plan) {
  StoredPlan stored{plan.stages, plan.loops, {}, plan.code};
  stored.input_fields.reserve(plan.inputs.size());
  for (const ir::Input& input : plan.inputs) stored.input_fields.push_back(input.fields);
  return stored;
}

std::string encode_stored_plan(const StoredPlan& stored) { return transport::encode_tagged(stored); }

StoredPlan decode_stored_plan(const RecordReader& reader, std::string_view record) {
  return decode_stored(reader.name(), reader.version(), record, format1::migrate_plan);
}

void adopt_stored_plan(const std::string& file, StoredPlan stored, plan::Plan& plan) {
  if (stored.input_fields.size() != plan.inputs.size()) throw Damaged(file, "the plan has other inputs");
  for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
    plan.inputs[input].fields = std::move(stored.input_fields[input]);
  }
  plan.stages = std::move(stored.stages);
  plan.loops = std::move(stored.loops);
  if (plan.code != stored.code) plan.object.clear();
  plan.code = std::move(stored.code);
}

}  // namespace cleave::checkpoint
