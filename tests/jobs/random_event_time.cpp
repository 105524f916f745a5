#include "tests/jobs/random_event_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

constexpr int allowance = 6;

enum class Order : std::uint8_t { None, Some, ByTime };

/// Every stream has the columns `t`, `k`, `s` and `v`, and a watermark on `t`. Only `k` is optional.
struct Events {
  std::string name;
  Order order = Order::Some;
};

class EventTimeWriter {
 public:
  explicit EventTimeWriter(std::uint64_t seed) : random_(seed), timed_(seed % 5 != 0) {}

  RandomProgram write() {
    program_.text = "cluster crew[3]\n";
    for (int input = random_.between(1, 2); input > 0; --input) add_input(fmt::format("in{}", input));
    for (int step = random_.between(1, 4); step > 0; --step) {
      const Events last = streams_.back();
      (this->*random_.pick(steps()))(last);
    }
    if (random_.one_in(2)) sorted(streams_.back());
    program_.text += fmt::format("output last = {}\n", streams_.back().name);
    if (random_.one_in(4)) program_.text += fmt::format("output other = {}\n", random_.pick(streams_).name);
    return std::move(program_);
  }

 private:
  using Step = void (EventTimeWriter::*)(const Events&);

  [[nodiscard]] std::vector<Step> steps() const {
    using Self = EventTimeWriter;
    std::vector<Step> all{&Self::shift,       &Self::visit,       &Self::merge,       &Self::group,
                          &Self::keep_state,  &Self::top,         &Self::match,       &Self::match,
                          &Self::match_spans, &Self::match_spans, &Self::match_as_of, &Self::roll};
    if (timed_) all.insert(all.end(), {&Self::window, &Self::window, &Self::expire, &Self::expire, &Self::coarsen});
    all.insert(all.end(), {&Self::match_table, &Self::hold_other_time, timed_ ? &Self::window_by_time : &Self::narrow});
    all.insert(all.end(), {&Self::feed_back, &Self::feed_back});
    return all;
  }

  /// Times are whole seconds, so that many tie or meet a bound.
  void add_input(const std::string& name) {
    constexpr int start = 1'720'000'000;
    constexpr int far_later = 2'100'000'000;
    const int rows = random_.pick({1, 12, 60, 60, 150});
    const int rows_a_second = random_.pick({1, 1, 3});
    const int keys = random_.pick({1, 3, 8});
    std::string text = "t,k,s,v\n";
    for (int row = 0, now = start; row < rows; ++row) {
      now += random_.one_in(25) ? random_.between(5, 70) : static_cast<int>(row % rows_a_second == 0);
      const int key = random_.between(0, keys);
      text += fmt::format("{},{},{}{},{}\n", now - random_.between(0, allowance), key == 2 ? "" : std::to_string(key),
                          random_.pick({"a", "a name too long to lie inline "}), random_.between(0, keys),
                          random_.between(0, 9));
    }
    text += fmt::format("{},1,a0,1\n", far_later);
    program_.inputs.push_back({name + (timed_ ? ".csv?time=unix" : ".csv?bad=stop"), text});
    program_.largest_input = std::max<std::size_t>(program_.largest_input, rows);
    program_.text += fmt::format("input {} {{ t: {}, k: i64?, s: str, v: i64 }} watermark t - {}\n", name,
                                 timed_ ? "time" : "i64", span(allowance));
    streams_.push_back({name});
  }

  [[nodiscard]] std::string span(int length) const { return fmt::format("{}{}", length, timed_ ? "s" : ""); }
  [[nodiscard]] std::string offset(const char* column, int by) const {
    return by == 0 ? column : fmt::format("{} {} {}", column, by < 0 ? '-' : '+', span(std::abs(by)));
  }
  std::string key() { return random_.pick({"k", "s", "k, s"}); }
  std::string by_key() { return random_.one_in(4) ? "" : " by " + key(); }

  /// Assigns `v`.
  std::string aggregates() {
    return fmt::format("{{ n = count(), v = {} }}",
                       random_.pick({"sum(v)", "max(v)", "min(v)", "count_distinct(v)", "count_if(v > 4)",
                                     "quantile(v, 0.5)", "i64(floor(10 * mean(v)))", "count_distinct(s)"}));
  }

  Events add(const Events& from, const std::string& steps, Order order) {
    streams_.push_back({fmt::format("e{}", streams_.size()), order});
    program_.text += fmt::format("let {} = {}\n  | {}\n", streams_.back().name, from.name, steps);
    return streams_.back();
  }

  /// The order is total, since rows that tie are equal.
  Events sorted(Events from) {
    if (from.order == Order::ByTime) return from;
    return add(from, from.order == Order::Some && random_.one_in(2) ? "sort t" : "sort t, v desc, k, s", Order::ByTime);
  }
  Events ordered(const Events& from) { return from.order == Order::None ? sorted(from) : from; }

  /// The right side of a match, with `rt`, `rk`, `rs` and `rv`.
  std::string right_side(const Events& from) {
    return fmt::format("({} | where v % 3 != {} | select {{ rt = t, rk = k, rs = s, rv = v }})", from.name,
                       random_.between(0, 3));
  }
  std::string equal_keys() { return random_.pick({"k == rk, ", "s == rs, ", "k == rk, s == rs, "}); }

  void shift(const Events& from) {
    add(from, fmt::format("where v != 3 | set {{ t = {} }}", offset("t", random_.between(-9, 9))),
        std::min(from.order, Order::Some));
  }

  void coarsen(const Events& from) {
    add(from,
        fmt::format("set {{ t = truncate({}, {}) }}", offset("t", random_.between(0, 3)), span(random_.pick({2, 10}))),
        std::min(from.order, Order::Some));
  }

  /// A second watermarked column, which is no function of `t`, passes through a step that holds rows.
  void hold_other_time(const Events& from) {
    const auto part = [&](const char* test) {
      return fmt::format("where v % 2 {} 0 | set {{ u = {} }}", test, offset("t", random_.between(-20, 20)));
    };
    const std::string even = part("==");
    const std::string odd = part("!=");
    const std::string right = right_side(from);
    const std::string step =
        random_.pick<std::string>({"sort t, u, v, k, s | scan by k with { n = 0 } { n = (n + v) % 10 } | set { v = n }",
                                   fmt::format("sort t, u | without {} on k == rk, t == rt", right),
                                   fmt::format("join {} on s == rs, t == rt", right),
                                   fmt::format("within {} on k == rk, t in {}..rt", right, offset("rt", -3))});
    add(from, fmt::format("{} | union ({} | {}) | {} | select {{ t = u, k, s, v }}", even, from.name, odd, step),
        Order::None);
  }

  void window_by_time(const Events& from) {
    add(from,
        fmt::format("window t every 5s {} by k, u = {} {} | select {{ t = u, k, s = str(n), v }}",
                    random_.pick({"", "size 20s", "size 200s", "since 20s"}),
                    random_.pick({"t", "truncate(t, 3s)", R"(truncate(t, "day", "Asia/Kolkata"))"}), aggregates()),
        Order::Some);
  }

  void narrow(const Events& from) {
    add(from,
        fmt::format("set {{ t = i32({}) }} | sort t, v, k, s | {} | set {{ t = i64(t) }}",
                    random_.pick({"t", "t // 4 * 4", "t - t % 7"}), random_.pick({"take 2 by t", "take 9 by k"})),
        Order::Some);
  }

  void visit(const Events& from) {
    add(from,
        fmt::format("{} | set {{ v = v + self }} | send main", random_.pick({"send crew[v % 2]", "broadcast crew"})),
        Order::None);
  }

  void merge(const Events& from) { add(from, "union " + random_.pick(streams_).name, Order::None); }

  void group(const Events& from) {
    if (random_.one_in(3)) {
      add(from, "set { v = v % 2 } | distinct", Order::None);
    } else {
      add(from, fmt::format("group by t, k {} | select {{ t, k, s = str(n), v }}", aggregates()), Order::None);
    }
  }

  void keep_state(const Events& from) {
    const Events source = ordered(from);
    const std::string step = random_.pick(
        {"scan by t, s with { n = 0 } { n = (n * 3 + v) % 10 }", "number n by k, t", "rolling 2 by t { n = sum(v) }"});
    add(source, step + " | select { t, k, s, v = n }", source.order);
  }

  void top(const Events& from) {
    add(from, fmt::format("sort t, v desc, s, k | take {} by t{}", random_.between(1, 2), random_.pick({"", ", k"})),
        Order::ByTime);
  }

  void window(const Events& from) {
    const int every = random_.pick({2, 5, 10});
    const std::string frame = random_.pick({"", " size ", " since "});
    const bool keyed = !random_.one_in(3);
    add(from,
        fmt::format("window t every {}{}{} {} | select {{ t = {}, k{}, s = str(n), v }}", span(every),
                    frame.empty() ? "" : frame + span(every * random_.between(1, 4)), keyed ? " by k" : "",
                    aggregates(), random_.pick({"window_start", "window_end"}),
                    keyed ? "" : " = if n > 1 then n else null"),
        Order::Some);
  }

  void expire(const Events& from) {
    const std::string deadline = random_.pick(
        {"t + 3s", "began + 8s", "(if v < 3 then t - 1s else t + 20s)", "(if v == 0 then null else t + 2s)", "t"});
    const std::string ending =
        random_.pick({"", " as over | where over", " as over | set { n = if over then 9 - n else n }"});
    add(sorted(from),
        fmt::format(
            "scan{} with {{ began = t, n = 0 }} {{ n = (n + v) % 10 }} until {}{} | select {{ t, k, s, v = n }}",
            by_key(), deadline, ending),
        Order::ByTime);
  }

  void roll(const Events& from) {
    const bool by_time = timed_ && random_.one_in(2);
    const Events source = by_time ? sorted(from) : ordered(from);
    const int size = random_.between(1, 12);
    add(source,
        fmt::format("rename {{ u = v }} | rolling {}{} {{ v = {} }} | select {{ t, k, s, v }}",
                    by_time ? "t size " + span(size) : std::to_string(size), by_key(),
                    random_.pick({"sum(u)", "max(u)", "first(u)", "count_distinct(s)", "quantile(u, 0.5)"})),
        source.order);
  }

  /// On a watermarked key.
  void match(const Events& from) {
    const std::string right = right_side(random_.pick(streams_));
    const std::string keys = (random_.one_in(2) ? equal_keys() : "") + "t == rt";
    const std::string both = "select { t, k, s, v = (v + rv) % 10 }";
    switch (random_.below(4)) {
      case 0:
        add(from, fmt::format("{} {} on {}", random_.pick({"within", "without"}), right, keys), from.order);
        break;
      case 1: add(from, fmt::format("join {} on {}t == rt | {}", right, equal_keys(), both), Order::None); break;
      case 2:
        add(from, fmt::format("join ({} | drop rk, rs) on t == rt else {{ rv = 7 }} | {}", right, both), Order::None);
        break;
      default:
        add(from,
            fmt::format("lookup ({} | group by rt {{ rv = max(rv) }}) on t == rt else {} | {}", right,
                        random_.pick({"drop", "{ rv = 7 }"}), both),
            from.order);
    }
  }

  void match_spans(const Events& from) {
    const std::string right = right_side(random_.pick(streams_));
    const int low = random_.between(-6, 4);
    const auto [own, other] = random_.pick({std::pair("t", "rt"), std::pair("rt", "t")});
    const std::string interval =
        fmt::format("{} in {}..{}", own, offset(other, low), offset(other, low + random_.between(1, 4)));
    if (random_.one_in(2)) {
      add(from,
          fmt::format("join {} on {}{} | select {{ t = {}, k, s, v = (v + rv) % 10 }}", right, equal_keys(), interval,
                      random_.pick({"t", "rt"})),
          Order::None);
    } else {
      add(from,
          fmt::format("{} {} on {}{}", random_.pick({"within", "without"}), right,
                      random_.one_in(4) ? "" : equal_keys(), interval),
          from.order);
    }
  }

  /// The right side ends, and has no watermark.
  void match_table(const Events& from) {
    const std::string right = fmt::format("(range rv in 0..12 | set {{ rk = rv % 4, rt = {} }})",
                                          timed_ ? "time(str(1720000000 + 9 * rv), \"unix\")" : "1720000000 + 9 * rv");
    add(from,
        fmt::format("join {} on k == rk{} | select {{ t, k, s, v = (v + rv) % 10 }}", right,
                    random_.one_in(2) ? "" : ", t in rt.." + offset("rt", 40)),
        Order::None);
  }

  void match_as_of(const Events& from) {
    const std::string right = right_side(ordered(random_.pick(streams_)));
    const bool keyed = !random_.one_in(4);
    add(from,
        fmt::format("lookup ({} | drop rs{}) on {}t >= rt else {} | select {{ t, k, s, v = (v + rv) % 10 }}", right,
                    keyed ? "" : ", rk", keyed ? "k == rk, " : "", random_.pick({"drop", "{ rt = t, rv = 7 }"})),
        from.order);
  }

  /// A loop over spans, whose rows come back for a few rounds.
  void feed_back(const Events& from) {
    const bool has_order = from.order != Order::None;
    std::string fresh =
        has_order && random_.one_in(2) ? "scan by s with { n = 0 } { n = (n * 3 + v) % 10 }" : "set { n = v }";
    if (timed_ && from.order == Order::ByTime && random_.one_in(2)) fresh = "rolling t size 2s { n = sum(v) % 10 }";
    const std::string visit = random_.pick(
        {"", " | send crew[v % 3] | set { v = (v + self) % 10 } | send main",
         " | lookup (range v in 0..7 | set { w = 9 - v }) on v else { w = 0 } | select { k, v = w, age }"});
    const bool has_inner_loop = random_.one_in(4);
    const bool has_timer = !random_.one_in(3);
    const std::size_t id = streams_.size();
    program_.text += fmt::format(
        "loop tick{0} over {1} by t every {2} with held{0} = (range v in 0..2 | select {{ k: i64? = v, v, age = 0 }}) "
        "{{\n"
        "  let met = held{0} | union ({1} | {3} | select {{ k, v = n, age = 0 }}){4}\n",
        id, from.name, span(random_.pick({1, 2, 5, 30})), fresh, visit);
    program_.text += has_inner_loop
                         ? "  loop turn in 0..2 with all = met { next all = all | set { v = (v + turn) % 10 } }\n"
                         : "  let all = met\n";
    program_.text += fmt::format(
        "  let kept = all | set {{ age = age + 1 }} | where age < {1} and v % 3 != 0\n{2}"
        "  emit rounds{0} = all | group by k {3}\n  next held{0} = kept\n}}\n",
        id, random_.between(1, 4), has_timer ? "  repeat if kept\n" : "",
        random_.pick({"{ n = count(), v = sum(v) % 10 }", "{ n = max(age), v = min(v) }"}));
    add({fmt::format("rounds{}", id)}, fmt::format("select {{ t = tick{}, k, s = str(n), v }}", id), Order::ByTime);
  }

  Random random_;
  const bool timed_;
  RandomProgram program_;
  std::vector<Events> streams_;
};

}  // namespace

RandomProgram random_event_time_program(std::uint64_t seed) { return EventTimeWriter(seed).write(); }

}  // namespace cleave::tests
