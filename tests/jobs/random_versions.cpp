#include "tests/jobs/random_versions.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

/// Every stream but `events` has the columns `k`, `v` and `s`. A version's rows come from the one before it, and a
/// stream of news has few rows, one for each key.
class VersionWriter {
 public:
  explicit VersionWriter(std::uint64_t seed) : random_(seed), keys_(random_.pick({5, 30})) {}

  RandomProgram write() {
    add_inputs();
    line(fmt::format("loop t in 0..99 with c = {} {{", has_repeats_ ? "cells" : "unique"));
    line(fmt::format("repeat if kinds | where v < {} - t", random_.between(0, 5)));
    line("let fresh = events | where at == t | group by k { v = max(v), s = min(s) }");
    versions_ = {"c"};
    news_ = {"fresh"};
    add_steps("t", 2);
    line(fmt::format("emit seen = {} | union ({})", news_.back(), summary()));
    line(fmt::format("next c = {}\n}}\noutput seen\noutput last = c", versions_.back()));
    program_.has_loop = true;
    return std::move(program_);
  }

 private:
  void line(const std::string& text) { program_.text += text + "\n"; }
  std::string new_name(const char* kind) { return fmt::format("{}{}", kind, ++names_); }
  std::string any_of(const std::vector<std::string>& names) {
    return random_.one_in(2) ? names.back() : random_.pick(names);
  }

  void add_inputs() {
    const bool with_nulls = random_.one_in(3);
    const auto row = [&] {
      return fmt::format("{},{},{}{}\n", with_nulls && random_.one_in(9) ? "" : std::to_string(random_.below(keys_)),
                         random_.between(1, 30), random_.pick({"a", "a name too long to lie inline "}),
                         random_.below(3));
    };
    std::string cells = "k,v,s\n";
    std::string events = "at,k,v,s\n";
    for (int index = 0; index < keys_; ++index) {
      cells += row();
      events += fmt::format("{},{}", index % 5, row());
    }
    program_.inputs = {{"cells.csv", cells}, {"events.csv", events}};
    program_.largest_input = keys_;
    line("cluster crew[2]");
    line(fmt::format("input cells {{ k: i64{}, v: i64, s: str }}", with_nulls ? "?" : ""));
    line(fmt::format("input events {{ at: i64, k: i64{}, v: i64, s: str }}", with_nulls ? "?" : ""));
    line("let unique = cells | group by k { v = max(v), s = min(s) }");
    line("let kinds = range v in 0..29 | set { kind = v % 3 }");
  }

  void add_steps(const std::string& counter, int depth) {
    for (auto steps = random_.between(1, 3); steps > 0; --steps) {
      if (!random_.one_in(3)) add_news(counter);
      depth > 0 && random_.one_in(3) ? add_inner_loop(depth - 1) : add_version();
    }
    if (!random_.one_in(3)) add_news(counter);
  }

  void add_news(const std::string& counter) {
    const std::string read = fmt::format(
        fmt::runtime(
            random_.pick({"{0} | select {{ k }} | join {1} on k", "{0} | within {1} on k", "{0} | without {1} on k",
                          "{1} | within {0} on k", "{0} | select {{ k }} | join ({1} | where v > 4) on k",
                          "{0} | select {{ k }} | lookup {1} on k else {{ v = 3, s = \"none\" }}",
                          "{0} | select {{ k, s }} | lookup ({1} | select {{ k, v }}) on k else drop",
                          "{1} | where v % 7 == 2", "{1} | where v % 7 == t"})),
        any_of(news_), any_of(versions_));
    news_.push_back(new_name("news"));
    line(fmt::format("let {} = {} | group by k = (k + v % 2) % {} {{ v = (sum(v) + {}) % 31, s = max(s) }}",
                     news_.back(), read, keys_, counter));
  }

  void add_version() {
    const char* const replaces = "{0} | without {1} on k | union {1}";
    const char* const form = random_.pick(
        {replaces, replaces, replaces, "{0} | without {1} on k", has_repeats_ ? "{0} | union {1}" : replaces,
         "{0} | union {1} | group by k {{ v = max(v), s = min(s) }}",
         "{0} | lookup ({1} | select {{ k, offer = v }}) on k else null | select {{ k, v = offer ?? v, s }}"});
    const std::string name = new_name("c");
    line(fmt::format("let {} = {}", name, fmt::format(fmt::runtime(form), versions_.back(), news_.back())));
    versions_.push_back(name);
  }

  /// It takes the cells over, or only reads them.
  void add_inner_loop(int depth) {
    const std::string counter = new_name("r");
    const std::string carried = new_name("inner");
    const std::size_t versions = versions_.size();
    const std::size_t news = news_.size();
    const bool takes_over = !random_.one_in(3);
    std::vector<std::string>& names = takes_over ? versions_ : news_;
    line(fmt::format("loop {} in 0..{} with {} = {} {{", counter, random_.pick({"2", "3", "t % 3"}), carried,
                     names.back()));
    names.push_back(carried);
    takes_over ? add_steps(counter, depth) : add_news(counter);
    line(fmt::format("next {} = {}\n}}", carried, names.back()));
    versions_.resize(versions);
    news_.resize(news);
    names.push_back(carried);
  }

  std::string summary() {
    return any_of(versions_) +
           random_.pick({" | where v % 4 == 1", " | group by s { k = count(), v = min(v) }",
                         " | group { k = count_if(v > 5), v = count_distinct(s) } | set { s = \"all\" }",
                         " | group by v { k = count(), s = max(s) } | where k > 1",
                         " | send crew[v % 2] | group by s { k = sum(60 // v), v = max(v) } | send main",
                         " | lookup kinds on v | group by k = kind { v = sum(v), s = min(s) }",
                         " | explode d in 0..2 | select { k = d, v = v % 3, s } | distinct"});
  }

  Random random_;
  int keys_;
  bool has_repeats_ = random_.one_in(3);
  int names_ = 0;
  std::vector<std::string> versions_;
  std::vector<std::string> news_;
  RandomProgram program_;
};

}  // namespace

RandomProgram random_versions(std::uint64_t seed) { return VersionWriter(seed).write(); }

}  // namespace cleave::tests
