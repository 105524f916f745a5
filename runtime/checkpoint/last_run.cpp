#include "runtime/checkpoint/last_run.hpp"

#include <algorithm>

#include "runtime/checkpoint/stored.hpp"

namespace cleave::checkpoint {

void ReplayRules::close_at(std::uint64_t end) {
  for (std::uint64_t* const until : {&skips_bad_until, &skips_late_until, &skips_failures_until, &cured_until}) {
    *until = std::min(*until, end);
  }
}

LastRun LastRun::read(const Folder& folder) {
  if (!folder.has(Folder::last_run_name)) return {};
  RecordReader reader(folder.files(), Folder::last_run_name);
  const std::string record = reader.expect_next();
  return decode_in(reader.name(), [&] { return transport::decode_tagged<LastRun>(record); });
}

void LastRun::write(const Folder& folder) const {
  folder.files().replace(Folder::last_run_name, frame_records({transport::encode_tagged(*this)}));
}

ReplayRules& LastRun::rules_of(const std::string& input) {
  const auto found = std::ranges::find(journals, input, &ReplayRules::input);
  return found != journals.end() ? *found : journals.emplace_back(ReplayRules{input});
}

void LastRun::keep_verdicts(const Identity& now) {
  const Fact* const failures = find_fact(identity, {Subject::Failures});
  for (const Fact& fact : identity) {
    if (fact.key.subject != Subject::Input || fact.value.size) continue;
    const Fact* const before = find_fact(identity, {Subject::InputFormat, fact.key.name});
    const Fact* const after = find_fact(now, {Subject::InputFormat, fact.key.name});
    if (before == nullptr || after == nullptr) continue;
    ReplayRules& rules = rules_of(fact.key.name);
    const bool skipped_bad = has_option(*before, "bad=skip");
    if (!rules.began_skipping_bad) rules.began_skipping_bad = skipped_bad;
    if (skipped_bad) rules.skips_bad_until = ReplayRules::all;
    if (has_option(*before, "late=skip")) rules.skips_late_until = ReplayRules::all;
    if (failures != nullptr && failures->value.text == "skip") rules.skips_failures_until = ReplayRules::all;
    if (stop && stop->input == fact.key.name && !same_format(*before, *after)) {
      rules.cured_from = stop->position;
      rules.cured_until = ReplayRules::all;
    }
  }
}

}  // namespace cleave::checkpoint
