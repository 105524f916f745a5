#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "planner/explain/explain.hpp"
#include "planner/explain/phrases.hpp"
#include "planner/ir/source.hpp"

namespace cleave::explain {
namespace {

/// The page shows through around the panels, so all text lies on a fill, and lines are of middle brightness.
struct Colours {
  const char* fill;
  const char* border;
  const char* heading;
};
constexpr Colours panel_colours{"#f3f5f8", "#aab4c0", "#1f2933"};
constexpr Colours stage_colours{"#ffffff", "#aab4c0", "#1f2933"};
constexpr Colours boundary_colours{"#dcebfd", "#5b93d6", "#12406f"};
constexpr Colours exchange_colours{"#ffedcf", "#d98a1f", "#6f3f00"};
constexpr Colours loop_colours{"#ece7fa", "#8f76d6", "#43298f"};
constexpr Colours carry_colours{"#d9cff6", "#8f76d6", "#43298f"};
constexpr Colours pin_colours{"#d9f3e3", "#3f9f6b", "#14532d"};

constexpr std::string_view opening = R"(digraph plan {
  graph [bgcolor=transparent, fontname="Helvetica,Arial,sans-serif", fontsize=13, labeljust=l, newrank=true,
         nodesep=0.3, ranksep=0.28, pad=0.1];
  node [shape=box, style="rounded,filled", fontname="Helvetica,Arial,sans-serif", fontsize=12, margin="0.14,0.08"];
  edge [color="#7d8896", arrowsize=0.7, penwidth=1.2];
)";

/// Text for an HTML-like label, in which Graphviz still expands `\N` and its like. A character that XML forbids
/// becomes U+FFFD.
std::string label_text(std::string_view text) {
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    const bool noncharacter = text.substr(at, 3) == "\uFFFE" || text.substr(at, 3) == "\uFFFF";
    if (noncharacter || static_cast<unsigned char>(byte) < ' ') {
      escaped += "\uFFFD";
      if (noncharacter) at += 2;
    } else if (std::string_view("&<>\"]").find(byte) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(byte));
    } else {
      escaped.append(byte == '\\' ? 2 : 1, byte);
    }
  }
  return escaped;
}

/// How many bytes of the text go on its first line. A word is broken only if it is far too long for a card.
std::size_t first_line_size(std::string_view text) {
  constexpr std::size_t usual = 48;
  constexpr std::size_t most = 120;
  if (text.size() <= usual) return text.size();
  if (const std::size_t space = text.rfind(' ', usual); space != std::string_view::npos) return space;
  std::size_t size = std::min(text.find(' '), text.size());
  if (size <= most) return size;
  for (size = most; (static_cast<unsigned char>(text[size]) & 0xC0) == 0x80;) --size;
  return size;
}

/// Each line is one run of text, set from the left, so a viewer's font need not be the one that Graphviz measured.
std::string label_rows(std::string_view text, std::string_view before, std::string_view after) {
  std::string rows;
  for (std::size_t start = 0; (start = text.find_first_not_of(' ')) != std::string_view::npos;) {
    text.remove_prefix(start);
    const std::size_t size = first_line_size(text);
    rows +=
        fmt::format("\n      <tr><td align=\"left\">{}{}{}</td></tr>", before, label_text(text.substr(0, size)), after);
    text.remove_prefix(size);
  }
  return rows;
}

/// The attributes of a node or a cluster.
std::string card(const Passage& passage, const Colours& colours) {
  std::string rows = label_rows(passage.heading, "<b>", "</b>");
  for (const std::string& line : passage.lines)
    rows += label_rows(line, R"(<font point-size="10" color="#4d5966">)", "</font>");
  return fmt::format(
      R"(fillcolor="{}", color="{}", fontcolor="{}", label=<<table border="0" cellspacing="0" cellpadding="1">{}</table>>)",
      colours.fill, colours.border, colours.heading, rows);
}

std::string panel(std::string_view name, const Passage& passage, const Colours& colours, std::string_view contents) {
  return fmt::format("  subgraph cluster_{} {{\n    graph [style=\"rounded,filled\", margin=14, {}];\n{}  }}\n", name,
                     card(passage, colours), contents);
}

/// A panel of cards, one under another.
std::string side_panel(std::string_view name, const std::string& heading, const std::vector<Passage>& passages) {
  if (passages.empty()) return "";
  std::string contents;
  for (std::size_t index = 0; index < passages.size(); ++index) {
    contents += fmt::format("    {}_{} [{}];\n", name, index + 1, card(passages[index], stage_colours));
    if (index > 0) contents += fmt::format("    {0}_{1} -> {0}_{2} [style=invis];\n", name, index, index + 1);
  }
  return panel(name, {heading}, panel_colours, contents);
}

template <typename... Actions>
bool does(const plan::Stage& stage) {
  return (std::holds_alternative<Actions>(stage.action) || ...);
}

const Colours& colours_of(const plan::Stage& stage) {
  if (does<plan::Exchange>(stage)) return exchange_colours;
  if (does<plan::Read, plan::Write>(stage)) return boundary_colours;
  if (does<plan::Carry, plan::Next, plan::Leave, plan::Emit>(stage)) return carry_colours;
  return does<plan::Pin>(stage) ? pin_colours : stage_colours;
}

class Picture {
 public:
  explicit Picture(const plan::Plan& plan) : plan_(plan), folded_(plan.stages.size()), parents_(plan.loops.size()) {
    for (plan::StageId id = plan.stages.size(); id-- > 0;) {
      const plan::Stage& stage = plan.stages[id];
      if (const auto* loop = std::get_if<plan::Loop>(&stage.action)) {
        parents_[loop->loop] = stage.loop;
        folded_[id] = true;
      }
      if (plan.is_by_changes(stage)) folded_[id] = true;
      if (!folded_[id]) continue;
      for (const plan::Port& port : stage.inputs) folded_[port.stage] = true;
    }
  }

  /// A location where nothing runs is left out.
  [[nodiscard]] std::string locations() const {
    std::string text;
    for (std::size_t index = 0; index < plan_.locations.size(); ++index) {
      const plan::Location& location = plan_.locations[index];
      if (location.shards == 0) continue;
      text += panel(fmt::format("location_{}", index), {location.name, {describe(location)}}, panel_colours,
                    contents(index, std::nullopt));
    }
    return text;
  }

  [[nodiscard]] std::string edges() const {
    std::string text;
    std::map<std::size_t, plan::StageId> carries;
    for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
      if (folded_[id]) continue;
      const plan::Stage& stage = plan_.stages[id];
      for (std::size_t port = 0; port < stage.inputs.size(); ++port)
        text += fmt::format("  stage_{} -> stage_{} [{}];\n", stage.inputs[port].stage + 1, id + 1,
                            edge_style(stage, port));
      if (const auto* carry = std::get_if<plan::Carry>(&stage.action)) carries[carry->slot] = id;
      if (const auto* hold = std::get_if<plan::Hold>(&stage.action)) carries[hold->slot] = id;
      if (const auto* next = std::get_if<plan::Next>(&stage.action); next != nullptr && next->slot) {
        // Written forwards and drawn backwards: with no cycle in the graph, rows always flow down the page.
        text += fmt::format("  stage_{} -> stage_{} [dir=back, style=dashed, color=\"{}\", penwidth=1.8, weight=0];\n",
                            carries.at(*next->slot) + 1, id + 1, loop_colours.border);
      }
    }
    return text;
  }

 private:
  [[nodiscard]] std::string edge_style(const plan::Stage& stage, std::size_t port) const {
    const plan::Stage& source = plan_.stages[stage.inputs[port].stage];
    // Heavy edges come out short and straight, which keeps the cards of a panel together.
    std::string style = source.location == stage.location && source.loop == stage.loop ? "weight=6" : "weight=1";
    if (does<plan::Exchange>(stage)) style += fmt::format(R"(, color="{}", penwidth=2.2)", exchange_colours.border);
    if (port == 1 && !does<plan::Union>(stage)) style += ", arrowhead=empty";
    return style;
  }

  /// The stages and loops of a location that are directly in `loop`.
  [[nodiscard]] std::string contents(std::size_t location, ir::LoopId loop) const {
    std::string text;
    for (plan::StageId id = 0; id < plan_.stages.size(); ++id) {
      const plan::Stage& stage = plan_.stages[id];
      if (!folded_[id] && stage.location == location && stage.loop == loop)
        text += fmt::format("    stage_{} [{}];\n", id + 1, card(stage_passage(id), colours_of(stage)));
    }
    for (std::size_t inner = 0; inner < plan_.loops.size(); ++inner) {
      const std::string body = parents_[inner] == loop ? contents(location, inner) : "";
      if (body.empty()) continue;
      const plan::LoopSummary& summary = plan_.loops[inner];
      const Passage passage{
          "loop on " + ir::name_line(plan_.source, summary.span.line),
          {summary.pinned.empty() ? "nothing is pinned" : fmt::format("pinned: {}", fmt::join(summary.pinned, ", "))}};
      text += panel(fmt::format("loop_{}_{}", location, inner), passage, loop_colours, body);
    }
    return text;
  }

  [[nodiscard]] Passage stage_passage(plan::StageId id) const {
    const plan::Stage& stage = plan_.stages[id];
    Passage passage{stage.title, {fmt::format("stage {}, {}", id + 1, ir::name_line(plan_.source, stage.span.line))}};
    const auto* exchange = std::get_if<plan::Exchange>(&stage.action);
    if (exchange == nullptr) {
      // Where the rows are is said only where it changes.
      if (stage.inputs.empty() || plan_.stages[stage.inputs[0].stage].note != stage.note)
        passage.lines.push_back(stage.note);
      return passage;
    }
    passage.heading = fmt::format("exchange: {}", route_name(exchange->route));
    if (!exchange->key.empty()) passage.heading += fmt::format(" by {}", fmt::join(key_names(stage), ", "));
    if (exchange->combined) passage.lines.emplace_back("each shard combines its rows first");
    if (exchange->audience != plan::Audience::Own) {
      passage.lines.push_back(stage.title);
      if (plan_.locations[stage.location].members > 1)
        passage.lines.back() += exchange->audience == plan::Audience::All ? ", at every member" : ", at one member";
    }
    return passage;
  }

  const plan::Plan& plan_;
  std::vector<bool> folded_;  ///< The stages that only count a loop's rounds; its panel stands for them.
  std::vector<ir::LoopId> parents_;
};

}  // namespace

std::string as_dot(const plan::Plan& plan, const std::vector<deploy::Host>& hosts) {
  const Picture picture(plan);
  return fmt::format("{}{}{}{}{}}}\n", opening, picture.locations(), picture.edges(),
                     side_panel("kernels", "kernels", kernel_passages(plan)),
                     side_panel("hosts", "hosts", host_passages(plan, hosts)));
}

}  // namespace cleave::explain
