#include "planner/lowering/growth.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "planner/ir/source.hpp"
#include "planner/ir/watermarks.hpp"

namespace cleave::planner {
namespace {

using namespace ir;

/// The word that the program has at an operator's place. Some, such as `rank`, have no operator of their own.
std::string_view written_keyword(const SourceText& source, SourceSpan span) {
  const FileLine place = file_line(source, span.line);
  std::string_view text = place.text;
  for (std::uint32_t line = 1; line < place.line; ++line) text.remove_prefix(text.find('\n') + 1);
  std::size_t at = 0;
  for (std::uint32_t column = 0; at < text.size(); ++at) {
    if ((static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80 && ++column == span.column) break;
  }
  return text.substr(at, span.width);
}

/// Outside a loop, these hold a bounded number of rows, or only those of a stream that ends.
template <class Kind>
constexpr bool never_grows =
    is_one_of<Kind, Read, Range, Map, Explode, Union, Exchange, Renumber, Write, Assert, Stack, SieveKeys, Sieve, Carry,
              Next, Leave, Repeat, Pin, Emit, SpanRows, TableRows, TableFetch, TableEdit>;

class GrowthFinder {
 public:
  explicit GrowthFinder(Graph graph) : graph_(std::move(graph)), marked_(follow_watermarks(graph_, true)) {
    for (const Node& node : graph_.nodes) {
      const auto* const take = std::get_if<Take>(&node.op);
      const bool starts = node.inputs.empty() || std::holds_alternative<Emit>(node.op);
      endless_.push_back(node.live && (take == nullptr || !take->keys.empty()) && (starts || takes_endless(node)));
    }
  }

  std::vector<plan::Growth> run() && {
    std::map<SourceSpan, plan::Growth> found;  // A step may be several nodes.
    for (const Node& node : graph_.nodes) {
      if (!takes_endless(node)) continue;
      const std::string_view keyword = written_keyword(graph_.source, node.span);
      if (const std::optional<Hoard> hoard = hoard_of(node, keyword)) {
        found.try_emplace(node.span, plan::Growth{node.span, fmt::format("`{}` keeps {}", keyword, hoard->held),
                                                  std::string(hoard->cure)});
      }
    }
    std::vector<plan::Growth> growths;
    growths.reserve(found.size());
    for (auto& [span, growth] : found) growths.push_back(std::move(growth));
    return growths;
  }

 private:
  struct Hoard {
    std::string_view held;
    std::string_view cure;
  };
  using Verdict = std::optional<Hoard>;

  [[nodiscard]] bool takes_endless(const Node& node) const {
    return std::ranges::any_of(node.inputs, [this](NodeId input) { return endless_[input]; });
  }

  [[nodiscard]] bool has_watermark(const Node& node, std::size_t port, VariableId column) const {
    return marked_[node.inputs[port]].contains(column);
  }

  /// Whether new keys may come for ever, and the old ones stay.
  [[nodiscard]] bool hoards(const Node& node, const Columns& keys) const {
    const auto is_flag = [&](VariableId key) { return graph_[key].type.scalar == Scalar::Bool; };
    return !std::ranges::all_of(keys, is_flag) &&
           std::ranges::none_of(keys, [&](VariableId key) { return has_watermark(node, 0, key); });
  }

  [[nodiscard]] Verdict hoard_of(const Node& node, std::string_view keyword) const {
    const auto by_keys = [&](const Columns& keys, std::string_view held, std::string_view cure) {
      return hoards(node, keys) ? Verdict({held, cure}) : std::nullopt;
    };
    constexpr std::string_view states = "a state for each key";
    constexpr std::string_view add_key = "add a key that has a watermark, or use `scan` with `until`";
    const bool both_endless = node.inputs.size() == 2 && endless_[node.inputs[0]] && endless_[node.inputs[1]];
    if (node.streams) return std::nullopt;
    if (node.loop) return Hoard{"all the rows that enter it", "go `over` them by a column that has a watermark"};
    return std::visit(
        Overloaded{
            [&](const Scan& scan) {
              const std::string_view cure = keyword == "scan" ? "add `until`, or a key that has a watermark" : add_key;
              return scan.until ? std::nullopt : by_keys(scan.keys, states, cure);
            },
            [&](const Number& number) { return by_keys(number.keys, states, add_key); },
            [&](const Take& take) { return by_keys(take.keys, states, add_key); },
            [&](const Rolling& rolling) {
              constexpr std::string_view cure = "go by a time with `size`, or add a key that has a watermark";
              return rolling.time ? std::nullopt : by_keys(rolling.keys, "the last rows of each key", cure);
            },
            [&](const Quorum& quorum) {
              return quorum.of ? std::nullopt
                               : by_keys(quorum.keys, "each key", "add `of`, or a key that has a watermark");
            },
            [&](const Distinct& distinct) {
              return by_keys(distinct.keys, "each different row",
                             "keep a column that has a watermark, or use `scan` with `until`");
            },
            [&](const Group& group) {
              constexpr std::string_view cure = "use `window`, or add a key that has a watermark";
              return std::ranges::any_of(group.aggregates, keeps_every_value, &Aggregate::reducer)
                         ? Verdict({"the values of all its rows", cure})
                         : by_keys(group.keys, states, cure);
            },
            [&](const Sort& sort) {
              constexpr std::string_view cure = "sort first by a column that has a watermark, ascending";
              return sort.limit ? by_keys(sort.limit->keys, "rows of each key", cure) : Verdict({"all its rows", cure});
            },
            [](const Window& /*op*/) { return Verdict({"all its windows", "go by a time that has a watermark"}); },
            [](const Halo& /*op*/) { return Verdict({"all its tiles", "read them from a file"}); },
            [&](const IntervalJoin& join) {
              const bool forgets =
                  has_watermark(node, 0, join.interval.left) && has_watermark(node, 1, join.interval.right);
              if (forgets || !both_endless) return Verdict();
              return Verdict({"the rows of both sides", "give both columns of its interval a watermark"});
            },
            [&]<class Kind>(const Kind& op) {
              constexpr std::string_view cure = "match on columns that have a watermark on both sides too";
              if constexpr (is_one_of<Kind, Join, Lookup, Without, IntervalWithout, AsOfLookup>) {
                if (both_endless) return Verdict({"the rows of both sides", cure});
                const bool waits = endless_[node.inputs[1]] && op.traits().ports[1].blocking == Blocking::Yes;
                if (waits) return Verdict({"the rows of its right side", cure});
              } else {
                static_assert(never_grows<Kind>, "say what this operator keeps of an endless input");
              }
              return Verdict();
            }},
        node.op);
  }

  Graph graph_;
  std::vector<VariableSet> marked_;
  std::vector<bool> endless_;  ///< By node: it may emit any number of rows.
};

}  // namespace

std::vector<plan::Growth> find_growths(const Graph& optimised) {
  if (std::ranges::none_of(optimised.nodes, &Node::live)) return {};
  return GrowthFinder(optimised).run();
}

std::vector<std::string> growth_warnings(const plan::Plan& plan) {
  std::vector<std::string> warnings;
  warnings.reserve(plan.growths.size());
  for (const plan::Growth& growth : plan.growths) {
    warnings.push_back(fmt::format("{}: {}, so its state can grow for ever; {}", name_place(plan.source, growth.span),
                                   growth.what, growth.cure));
  }
  return warnings;
}

}  // namespace cleave::planner
