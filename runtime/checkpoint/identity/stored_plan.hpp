#pragma once

#include <string>
#include <string_view>

#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/records.hpp"

// The part of a plan that state is saved by. It holds no path and no shard count.
namespace cleave::checkpoint {

struct StoredPlan {
  std::vector<plan::Stage> stages{};
  std::vector<plan::LoopSummary> loops{};
  std::vector<std::vector<ir::Field>> input_fields{};
  std::string code{};
  void serialize(auto& archive) {
    archive(tagged("stages", stages), tagged("loops", loops), tagged("input_fields", input_fields),
            tagged("code", code));
  }
};

StoredPlan stored_part_of(const plan::Plan& plan);

std::string encode_stored_plan(const StoredPlan& stored);
inline std::string encode_stored_plan(const plan::Plan& plan) { return encode_stored_plan(stored_part_of(plan)); }
/// From a record of the job file.
StoredPlan decode_stored_plan(const RecordReader& reader, std::string_view record);

/// Puts it in the place of the plan's own part. `file` is for messages.
void adopt_stored_plan(const std::string& file, StoredPlan stored, plan::Plan& plan);

}  // namespace cleave::checkpoint
