#include "tests/jobs/random_iterations.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

/// Every stream of cells has the columns `k`, `v` and `s`. `links` has `src` and `dst`.
class IterationWriter {
 public:
  explicit IterationWriter(std::uint64_t seed) : random_(seed), keys_(random_.pick({4, 12, 40})) {}

  RandomProgram write() {
    add_inputs();
    const std::string start = random_.one_in(4) ? "cells" : "(cells | group by k { v = max(v), s = min(s) })";
    if (random_.one_in(4)) {
      add_nested_loops(start);
    } else {
      add_loop("r", "c", start);
    }
    line("output last = c");
    program_.has_loop = true;
    return std::move(program_);
  }

 private:
  void line(const std::string& text) { program_.text += text + "\n"; }

  void add_inputs() {
    const bool with_nulls = random_.one_in(3);
    const auto key = [&] { return with_nulls && random_.one_in(9) ? "" : std::to_string(random_.below(keys_)); };
    std::string cells = "k,v,s\n";
    std::string links = "src,dst\n";
    for (int row = 0; row < keys_ * 3 / 2; ++row) {
      cells += fmt::format("{},{},{}{}\n", key(), random_.between(1, 30),
                           random_.pick({"a", "a name too long to lie inline "}), random_.below(3));
      links += fmt::format("{},{}\n", key(), key());
    }
    program_.inputs = {{"cells.csv", cells}, {"links.csv?blank=row", links}};
    program_.largest_input = keys_ * 3 / 2;
    line("cluster crew[2]");
    line(fmt::format("input cells {{ k: i64{}, v: i64, s: str }}", with_nulls ? "?" : ""));
    line(fmt::format("input links {{ src: i64{0}, dst: i64{0} }}", with_nulls ? "?" : ""));
  }

  /// The inner loop takes the outer one's cells over, and hands them back.
  void add_nested_loops(const std::string& start) {
    line(fmt::format("loop t in 0..{} with c = {}, arcs = (links | where src % 2 == 0) {{", random_.between(1, 4),
                     start));
    line("let all = arcs | union (links | where dst % 4 == t)");
    if (random_.one_in(2)) line("emit before = c | within (links | where dst == t) on k == src | group { n = sum(v) }");
    links_ = "all";
    add_loop("r", "d", random_.pick({"c", "c", "(c | set { v = v + t })"}));
    line(fmt::format("emit totals = {}", summary(random_.pick({"c", "d", "d"}))));
    line("next arcs = all\nnext c = d\n}\noutput totals");
    if (program_.text.find("emit before") != std::string::npos) line("output before");
  }

  void add_loop(const std::string& counter, const std::string& cells, const std::string& start) {
    const bool converges = random_.one_in(2);
    const bool is_outermost = links_ == "links";
    line(fmt::format("loop {} in 0..{} with {} = {}, front = ({} | where v % 3 == 0) {{", counter,
                     converges ? 12 : random_.between(0, 9), cells, start, start));
    line("let news = " + news(cells));
    const std::string updated = random_.one_in(2) ? written_change(cells) : recomputed(cells);
    line("let updated = " + (random_.one_in(4) ? written_change("(" + updated + ")") : updated));
    if (converges) {
      line(fmt::format(
          "repeat if {} | where r < {}",
          random_.pick<std::string>({"news", "updated | without " + cells + " on k, v", cells + " | where v > 20"}),
          random_.between(4, 12)));
    }
    const bool emits = is_outermost && random_.one_in(2);
    if (emits) line("emit seen = " + summary(random_.pick<std::string>({cells, "updated"})));
    line(fmt::format("next {} = updated{}", cells, check()));
    line(
        fmt::format("next front = {}\n}}", random_.pick<std::string>({"news", "news", cells + " | where v % 7 == r"})));
    if (emits) line("output seen");
  }

  /// A few cells with new values, one for each key.
  std::string news(const std::string& cells) {
    const std::string offers =
        fmt::format("{}{} | group by k = dst {{ offer = {}{}",
                    along_links(random_.pick<std::string>({"front", "front", cells, cells + " | where v < 9"})),
                    random_.one_in(5) ? " | send crew[v % 2] | send main" : "", aggregate(),
                    random_.pick({", name = min(s) }", " } | set { name = \"b\" }"}));
    switch (random_.below(4)) {
      case 0: return fmt::format("{} | without {} on k | select {{ k, v = offer + r, s = name }}", offers, cells);
      case 1:
        return fmt::format("{} | join {} on k | where offer < v | group by k {{ v = min(offer), s = max(s) }}", offers,
                           cells);
      case 2:
        return fmt::format("{} | within {} on k | where k % 4 == r % 4 | select {{ k, v = offer, s = name }}", offers,
                           cells);
      default:
        return fmt::format(
            "{} | lookup {} on k else {{ v = 99, s = \"new\" }} | where offer {} v | select {{ k, v = offer, s }}",
            offers, cells, random_.pick({"<", "<", "!="}));
    }
  }

  /// The `dst` of each link that leaves one of these cells, with a `v` and an `s`.
  std::string along_links(const std::string& cells) {
    return fmt::format(
        fmt::runtime(random_.pick(
            {"{0} | join {1} on k == src", "{0} | join {1} on k == src", "{0} | join {1} on k == src",
             "{1} | lookup ({0} | group by k {{ v = min(v), s = min(s) }}) on src == k else drop | set {{ v = v + 1 }}",
             "{1} | lookup ({0}) on src == k else drop",
             "{1} | within ({0}) on src == k | set {{ v = 40 // ((dst ?? 0) + 1 - r // 7), s = \"c\" }}"})),
        cells, links_);
  }

  std::string aggregate() {
    return random_.pick({"min(v)", "min(v) + 1", "max(v)", "sum(v) % 31", "count()", "count_distinct(v)",
                         "max_by(v, s)", "quantile(v, 0.5)", "i64(floor(sum(v / 3))) % 31"});
  }

  std::string written_change(const std::string& cells) {
    const std::string regroup =
        random_.pick({"v = min(v), s = min(s)", "v = max(v), s = max_by(s, v)", "v = sum(v), s = max(s)"});
    return fmt::format(
        fmt::runtime(random_.pick(
            {"{0} | without news on k | union news", "news | union ({0} | without news on k)", "{0} | union news",
             "{0} | without news on k",
             "{0} | without (news | where v % 2 == 0) on k | union (news | where v % 3 != 0)",
             "{0} | without news on s, v | union news", "{0} | union news | distinct",
             "{0} | union news | group by k {{ {1} }}",
             "{0} | lookup (news | select {{ k, offer = v }}) on k else {{ offer = 1000 }} | select {{ k, v = min(v, "
             "offer), s }}",
             "{0} | lookup (news | select {{ k, offer = v }}) on k else null | select {{ k, v = offer ?? v, s }}",
             "{0} | lookup (news | select {{ k, gain = v }}) on k else {{ gain = 0 }} | select {{ k, v = v + gain, s "
             "}}",
             "{0} | lookup (news | select {{ k, gain = v }}) on k else {{ gain = 1 }} | select {{ k, v = (v + gain) // "
             "2, s }}"})),
        cells, regroup);
  }

  /// The whole stream is made anew, though little of it changes.
  std::string recomputed(const std::string& cells) {
    const std::string offers =
        fmt::format("({} | join {} on src == k | group by k = dst {{ offer = {} }})", links_, cells, aggregate());
    return fmt::format(
        fmt::runtime(random_.pick(
            {"{0} | lookup {1} on k else {{ offer = v }} | select {{ k, v = min(v, offer), s }}",
             "{0} | lookup {1} on k else {{ offer = 0 }} | select {{ k, v = offer, s }}",
             "{0} | lookup {1} on k else drop | where offer > 1 | drop offer",
             "{0} | join {1} on k else {{ offer = 3 }} | select {{ k, v = max(v - 1, offer), s }}",
             "{0} | within ({1} | where offer > 1) on k", "{0} | without ({1} | where offer % 5 == 0) on k",
             "{0} | join {2} on k == src | select {{ k = dst, v, s }} | union {0} | distinct",
             "{0} | explode d in 0..2 | group by k = (k + d * (v // 16)) % 9 {{ v = sum(v // 2) + 1, s = max(s) }}"})),
        cells, offers, links_);
  }

  std::string summary(const std::string& cells) {
    return cells + random_.pick({" | group { n = count_if(v > 5), total = sum(v) }", " | group by s { low = min(v) }",
                                 " | where v % 4 == 1", " | group by v { n = count() } | where n > 1",
                                 " | group { kinds = count_distinct(s), mean = mean(v) }"});
  }

  /// Perhaps a step that fails, in some round, on a row that need not have changed.
  std::string check() {
    if (!random_.one_in(5)) return {};
    return random_.pick({" | assert v != r + 24", " | assert v != 2", " | where 60 // (v - r - 20) < 99",
                         " | set { v = v + 0 * (9 // v) }"});
  }

  Random random_;
  int keys_;
  std::string links_ = "links";
  RandomProgram program_;
};

}  // namespace

RandomProgram random_iteration(std::uint64_t seed) { return IterationWriter(seed).write(); }

}  // namespace cleave::tests
