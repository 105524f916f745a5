// Compares two identities, and words what differs.

#include <fmt/format.h>

#include <map>

#include "planner/ir/wording.hpp"
#include "runtime/checkpoint/job_identity.hpp"

namespace cleave::checkpoint {
namespace {

std::string describe_key(const Fact::Key& key) {
  const std::string file = key.file == 0 ? "" : fmt::format("file {} of ", key.file);
  switch (key.subject) {
    case Subject::Program: return "the program";
    case Subject::Settings: return "the choice of settings";
    case Subject::Rejects: return "`--rejects`";
    case Subject::Members: return fmt::format("the number of members of `{}`", key.name);
    case Subject::Library: return fmt::format("the library of `{}`", key.name);
    case Subject::Input: return fmt::format("input `{}`", key.name);
    case Subject::InputFormat: return fmt::format("the format of {}input `{}`", file, key.name);
    case Subject::InputData: return fmt::format("the data of {}input `{}`", file, key.name);
    case Subject::InputPath: return fmt::format("what the path of {}input `{}` gives to its fields", file, key.name);
    case Subject::Output: return fmt::format("output `{}`", key.name);
    case Subject::OutputFormat: break;
  }
  return fmt::format("the format of output `{}`", key.name);
}

std::string describe_value(const Fact& fact) {
  const auto& [text, size] = fact.value;
  switch (fact.key.subject) {
    case Subject::InputPath:
    case Subject::Settings: return text.empty() ? "none" : fmt::format("`{}`", text);
    case Subject::Rejects:
    case Subject::Output: return text == "off" ? text : "a " + text;
    case Subject::Input: return size ? counted(*size, "file") : "a " + text;
    case Subject::Program:
    case Subject::Members:
    case Subject::Library:
    case Subject::InputFormat:
    case Subject::InputData:
    case Subject::OutputFormat: break;
  }
  return size ? fmt::format("{} bytes with hash {}", *size, text) : text;
}

}  // namespace

std::optional<std::string> difference(const Identity& before, const Identity& now) {
  std::map<Fact::Key, const Fact*> by_key;
  for (const Fact& fact : now) by_key.emplace(fact.key, &fact);
  std::map<Fact::Key, const Fact*> unmatched = by_key;
  for (const Fact& old : before) {
    const auto found = by_key.find(old.key);
    if (found == by_key.end()) return describe_key(old.key) + " is gone";
    const Fact& fresh = *found->second;
    unmatched.erase(old.key);
    if (old.value == fresh.value) continue;
    return fmt::format("{} was {}, and is now {}{}", describe_key(old.key), describe_value(old), describe_value(fresh),
                       fresh.target.empty() ? "" : fmt::format(" ({})", fresh.target));
  }
  // The same program has more outputs if `--out` names more of its `let`s.
  for (const auto& entry : unmatched) {
    if (entry.first.subject == Subject::Output) return describe_key(entry.first) + " is new";
  }
  return {};
}

}  // namespace cleave::checkpoint
