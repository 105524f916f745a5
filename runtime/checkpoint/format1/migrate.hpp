#pragma once

// Turns each kind of record that format 1 has into today's. Records are migrated as they are read and no file is
// rewritten, so a crash cannot leave a migration half done. Each throws a NetworkError if the bytes are no such record.

#include <string>
#include <string_view>

#include "runtime/checkpoint/data_file.hpp"
#include "runtime/checkpoint/identity/job_identity.hpp"
#include "runtime/checkpoint/identity/stored_plan.hpp"
#include "runtime/checkpoint/inputs/journal_entry.hpp"

namespace cleave::checkpoint::format1 {

// The two records of `job.cleave`.
Identity migrate_identity(std::string_view record);
StoredPlan migrate_plan(std::string_view record);

// The records of a data file. An operator's saved rows stay as they are: they are version 1 of its state.
Head migrate_head(std::string_view record);
std::string migrate_part(std::string_view part, const plan::Plan& plan);
Hashes migrate_end(std::string_view record);

JournalEntry migrate_entry(std::string_view record);
/// What a journal that began in format 1 puts into its checksum for one of today's layouts.
std::string summed_layout(const io::Split& split);

}  // namespace cleave::checkpoint::format1
