// Compares two identities, and words what differs.

#include <fmt/format.h>

#include <map>

#include "planner/ir/wording.hpp"
#include "runtime/checkpoint/identity/job_identity.hpp"

namespace cleave::checkpoint {
namespace {

std::string describe_key(const Fact::Key& key) {
  const std::string file = key.file == 0 ? "" : fmt::format("file {} of ", key.file);
  switch (key.subject) {
    case Subject::Words:
    case Subject::Program: return "the program";
    case Subject::Settings: return "the choice of settings";
    case Subject::Rejects: return "`--rejects`";
    case Subject::Failures: return "`--skip-failures`";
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
    case Subject::Words:
    case Subject::Failures:
    case Subject::Members:
    case Subject::Library:
    case Subject::InputFormat:
    case Subject::InputData:
    case Subject::OutputFormat: break;
  }
  return size ? fmt::format("{} bytes with hash {}", *size, text) : text;
}

/// With a `&` on both sides of each option.
std::string spell_options(const Fact& format) {
  std::string text = format.value.text + '&';
  if (const std::size_t mark = text.find('?'); mark != std::string::npos) text[mark] = '&';
  return text;
}

std::string lasting_options(const Fact& format) {
  std::string text = spell_options(format);
  for (const std::string_view option : {"&bad=", "&late=", "&idle=", "&clock="}) {
    const std::size_t at = text.find(option);
    if (at != std::string::npos) text.erase(at, text.find('&', at + 1) - at);
  }
  return text;
}

bool same_words(const Identity& before, const Identity& now) {
  const Fact* const old = find_fact(before, {Subject::Words});
  const Fact* const fresh = find_fact(now, {Subject::Words});
  return old != nullptr && fresh != nullptr && old->value == fresh->value;
}

}  // namespace

bool has_option(const Fact& format, std::string_view option) {
  return spell_options(format).find(fmt::format("&{}&", option)) != std::string::npos;
}

bool same_fact(const Identity& before, const Identity& now, const Fact::Key& key) {
  const Fact* const old = find_fact(before, key);
  const Fact* const fresh = find_fact(now, key);
  return old != nullptr && fresh != nullptr && old->value == fresh->value;
}

bool same_format(const Fact& one, const Fact& other) { return lasting_options(one) == lasting_options(other); }

std::vector<Difference> differences(const Identity& before, const Identity& now) {
  std::map<Fact::Key, const Fact*> unmatched;
  for (const Fact& fact : now) unmatched.emplace(fact.key, &fact);
  std::vector<Difference> found;
  for (const Fact& old : before) {
    const Subject subject = old.key.subject;
    if (subject == Subject::Words || subject == Subject::Rejects || subject == Subject::Failures) continue;
    const auto match = unmatched.extract(old.key);
    if (match.empty()) {
      found.push_back({old.key, describe_key(old.key) + " is gone"});
      continue;
    }
    const Fact& fresh = *match.mapped();
    if (old.value == fresh.value || (subject == Subject::InputFormat && same_format(old, fresh)) ||
        (subject == Subject::Program && same_words(before, now))) {
      continue;
    }
    found.push_back(
        {old.key, fmt::format("{} was {}, and is now {}{}", describe_key(old.key), describe_value(old),
                              describe_value(fresh), fresh.target.empty() ? "" : fmt::format(" ({})", fresh.target))});
  }
  // The same program has more outputs if `--out` names more of its `let`s.
  for (const auto& [key, fact] : unmatched) {
    if (key.subject == Subject::Output) found.push_back({key, describe_key(key) + " is new"});
  }
  return found;
}

std::optional<std::string> difference(const Identity& before, const Identity& now) {
  const std::vector<Difference> all = differences(before, now);
  return all.empty() ? std::nullopt : std::optional(all.front().text);
}

}  // namespace cleave::checkpoint
