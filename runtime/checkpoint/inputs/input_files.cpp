#include "runtime/checkpoint/inputs/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

namespace cleave::checkpoint {

bool still_holds(const std::string& address, const std::vector<Prefix>& read) try {
  return !InputHashes(address).find_changed(read);
} catch (const RunError&) {
  return false;
}

std::optional<std::string> InputFiles::start_from(const Head* head, const Identity& before, const Identity& now,
                                                  const std::string& cured) {
  const std::vector<Difference> changes = differences(before, now);
  hashes_.assign(plan_.inputs.size(), std::nullopt);
  spent_.assign(plan_.inputs.size(), std::nullopt);
  for (std::size_t input = 0; input < plan_.inputs.size(); ++input) {
    const std::string& name = plan_.inputs[input].name;
    const std::string& address = bindings_.sources[input];
    const auto change = std::ranges::find_if(changes, [&](const Difference& one) { return one.key.is_of_input(name); });
    std::vector<Prefix> read;
    if (head != nullptr && !head->hashes.inputs.empty()) read = head->hashes.inputs[input];
    if (head != nullptr && std::ranges::count(head->spent, input) != 0) {
      spent_[input] = std::move(read);
      mention_if_changed(input, change != changes.end());
      continue;
    }
    if (is_missing(now, name)) io::open_source(address, plan_.inputs[input].fields, {}, [] {});
    if (!reads_files(before, name)) continue;
    if (change != changes.end()) {
      const bool is_unread = head == nullptr || !head->cursors[input];
      const bool keeps_files = change->key.subject != Subject::Input;
      if (!reads_files(now, name) || !(is_unread || (name == cured && keeps_files))) return change->text;
      if (is_unread) {
        warn(fmt::format("{}: input `{}` has changed, and is read as it is now, since no checkpoint has its rows",
                         io::Address(address).target(), name));
      }
    }
    if (const auto file = hashes_[input].emplace(address).find_changed(read)) {
      return fmt::format("{} has changed since the job read it", *file);
    }
  }
  return {};
}

void InputFiles::mention_if_changed(std::size_t input, bool differs) {
  if (mentioned_.contains(input)) return;
  const std::string& address = bindings_.sources[input];
  if (!differs && still_holds(address, spent_[input].value())) return;
  mentioned_.insert(input);
  warn(fmt::format("{}: input `{}` has changed or gone since it was read; the job goes on with the rows that it read",
                   io::Address(address).target(), plan_.inputs[input].name));
}

Identity InputFiles::as_read(const Identity& before, Identity now) const {
  for (std::size_t input = 0; input < spent_.size(); ++input) {
    if (!spent_[input]) continue;
    const auto is_of_it = [&](const Fact& fact) { return fact.key.is_of_input(plan_.inputs[input].name); };
    std::erase_if(now, is_of_it);
    std::ranges::copy_if(before, std::back_inserter(now), is_of_it);
  }
  return now;
}

std::vector<std::vector<Prefix>> InputFiles::hash_up_to(const std::vector<std::optional<io::Cursor>>& cursors,
                                                        const std::stop_token& stop) {
  std::vector<std::vector<Prefix>> prefixes(hashes_.size());
  for (std::size_t input = 0; input < prefixes.size(); ++input) {
    std::optional<InputHashes>& files = hashes_[input];
    const std::optional<io::Cursor>& cursor = cursors[input];
    if (files && cursor) prefixes[input] = files->advance_to(*cursor, stop);
    if (const auto& kept = spent_[input]) prefixes[input] = *kept;
  }
  return prefixes;
}

}  // namespace cleave::checkpoint
