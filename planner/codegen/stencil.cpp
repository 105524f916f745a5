#include "planner/codegen/stencil.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "planner/codegen/blocking.hpp"
#include "planner/codegen/expression.hpp"
#include "planner/codegen/vectors.hpp"
#include "planner/graph/analysis.hpp"

namespace cleave::codegen {
namespace {

using graph::Expr;
using graph::Op;

class StencilWriter {
 public:
  StencilWriter(Body& body, const graph::For& loop, const graph::Assign& last)
      : body_(body), loop_(loop), last_(last), type_(last.destination->type) {
    band_.loops = {&loop};
  }

  /// Whether the whole body can be done in vectors, and is wide enough to gain.
  bool plan() {
    if (!is_float(type_.scalar) || !is_adjacent(last_.destination)) return false;
    for (const graph::Step& step : std::span(loop_.body).first(loop_.body.size() - 1)) {
      const auto* define = std::get_if<graph::Define>(&step.action);
      if (!define || !add_definition(define->targets[0], define->value)) return false;
    }
    const auto result = add(last_.value);
    result_ = result.value_or(0);
    const auto is_read = [&](const Node& node) { return is_adjacent(node.expression); };
    return result && std::ranges::count_if(nodes_, is_read) >= vector_registers;
  }

  /// Returns the first iteration that is left.
  Value write(const Value& begin, const Value& end) {
    lanes_ = vector_bytes / static_cast<std::int64_t>(graph::byte_width(type_.scalar));
    vector_ = declare_vector_type(body_, type_.scalar, lanes_);
    const std::string at = body_.local("cl_i64", begin.code);
    body_.open("for (; {0} < {1} && {1} - {0} >= {2}; {0} += {2})", at, end.code, lanes_);
    body_.bound[loop_.index.variable] = {at};
    const bool outer = std::exchange(body_.in_proof, true);
    for (const std::size_t place : latest_order()) {
      if (!nodes_[place].operands.empty()) value_of(place);
    }
    const std::string result = value_of(result_);
    body_.line("*({}*)&{} = {};", vector_, element_in_memory(body_, *last_.destination), result);
    body_.in_proof = outer;
    body_.close();
    return {at};
  }

 private:
  static constexpr std::int64_t vector_registers = 16;
  static constexpr std::int64_t vector_bytes = 32;
  /// Finding equal nodes takes quadratic time.
  static constexpr std::size_t most_nodes = 1000;

  /// One value, however often it is written. Its operands come before it.
  struct Node {
    Expr expression;
    std::vector<std::size_t> operands{};
    std::string code{};
  };
  /// The address of an element, from which the others of its row are at constant distances.
  struct RowPointer {
    Expr element;
    std::string code;
  };

  [[nodiscard]] bool is_adjacent(const Expr& element) const {
    return element->op == Op::Element && element->proven && band_.is_contiguous(element, 0) &&
           !uses_definition(element) && band_.subscripts(element);
  }
  [[nodiscard]] bool uses_definition(const Expr& expression) const {
    return std::ranges::any_of(defined_, [&](const auto& entry) { return mentions(expression, entry.first); });
  }

  bool add_definition(graph::VariableId variable, const Expr& value) {
    const auto place = add(value);
    if (place) defined_[variable] = *place;
    return place.has_value();
  }

  std::optional<std::size_t> add(const Expr& expression) {
    if (expression->type != type_ || nodes_.size() > most_nodes) return {};
    const Op op = expression->op;
    if (op == Op::Let) {
      if (!add_definition(expression->variables[0], expression->operands[0])) return {};
      return add(expression->operands[1]);
    }
    if (op == Op::Variable && defined_.contains(expression->variables[0])) return defined_[expression->variables[0]];
    Node node{expression};
    if (has_vector_form(*expression)) {
      node.operands.reserve(expression->operands.size());
      for (const Expr& operand : expression->operands) {
        const auto place = add(operand);
        if (!place) return {};
        node.operands.push_back(*place);
      }
    } else if (!is_adjacent(expression) &&
               (band_.varies(expression, 0) || uses_definition(expression) || graph::may_fault(expression))) {
      return {};
    }
    const auto equal = std::ranges::find_if(nodes_, [&](const Node& other) {
      return other.expression->op == op && other.operands == node.operands &&
             (!node.operands.empty() || same_expression(other.expression, expression));
    });
    if (equal != nodes_.end()) return equal - nodes_.begin();
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  /// Each node as late as its users allow. Sums over one window then advance side by side, which overlaps their
  /// latencies and ends the life of each element early.
  [[nodiscard]] std::vector<std::size_t> latest_order() const {
    std::vector<std::int64_t> time(nodes_.size());
    for (std::size_t place = nodes_.size(); place-- > 0;) {
      for (const std::size_t operand : nodes_[place].operands) time[operand] = std::min(time[operand], time[place] - 1);
    }
    std::vector<std::size_t> order(nodes_.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::ranges::sort(order, {}, [&](std::size_t place) { return std::pair(time[place], place); });
    return order;
  }

  [[nodiscard]] std::ptrdiff_t users(std::size_t place) const {
    return std::ranges::count_if(nodes_,
                                 [&](const Node& node) { return std::ranges::count(node.operands, place) > 0; });
  }

  /// Writes the node if it has not been written yet.
  std::string value_of(std::size_t place) {
    Node& node = nodes_[place];
    if (!node.code.empty()) return node.code;
    if (!node.operands.empty()) {
      std::vector<std::string> operands;
      operands.reserve(node.operands.size());
      for (const std::size_t operand : node.operands) operands.push_back(value_of(operand));
      node.code = write_vector_operation(body_, vector_, *node.expression, operands);
      body_.line("CL_IN_ORDER({});", node.code);
    } else if (is_adjacent(node.expression)) {
      node.code = body_.local(vector_, fmt::format("*({}*)({})", vector_, address_of(node.expression)));
      // GCC would load it again for each use.
      if (users(place) > 1) body_.line("CL_IN_ORDER({});", node.code);
    } else {
      node.code = write_broadcast(body_, vector_, lanes_, evaluate(body_, node.expression).code);
    }
    return node.code;
  }

  /// How far along their row the element lies from the other, if that is a constant.
  [[nodiscard]] std::optional<std::int64_t> distance(const Expr& element, const Expr& other) const {
    const auto leading = [](const Expr& of) { return std::span(of->operands).first(of->operands.size() - 1); };
    const auto own = band_.subscripts(element);
    const auto theirs = band_.subscripts(other);
    const auto same_term = [](const auto& left, const auto& right) {
      return left.first == right.first && same_expression(left.second, right.second);
    };
    if (!own || !theirs || !std::ranges::equal(leading(element), leading(other), same_expression) ||
        !std::ranges::equal(own->back().terms, theirs->back().terms, same_term)) {
      return {};
    }
    return own->back().constant - theirs->back().constant;
  }

  std::string address_of(const Expr& element) {
    for (const RowPointer& row : pointers_) {
      if (const auto along = distance(element, row.element)) return fmt::format("{} + {}", row.code, *along);
    }
    std::string pointer = body_.local("const " + c_type(type_.scalar) + "*", "&" + element_in_memory(body_, *element));
    body_.line("CL_HIDE_POINTER({});", pointer);
    pointers_.push_back({element, pointer});
    return pointer;
  }

  Body& body_;
  const graph::For& loop_;
  const graph::Assign& last_;
  graph::Type type_;
  Band band_;
  std::vector<Node> nodes_;
  std::map<graph::VariableId, std::size_t> defined_;
  std::size_t result_ = 0;
  std::int64_t lanes_ = 1;
  std::string vector_;  ///< The C type.
  std::vector<RowPointer> pointers_;
};

}  // namespace

bool write_wide_stencil(Body& body, const graph::For& loop,
                        const std::function<void(const graph::Block&)>& write_steps) {
  const auto* last = loop.body.empty() ? nullptr : std::get_if<graph::Assign>(&loop.body.back().action);
  if (!last || loop.index.reverse) return false;
  StencilWriter writer(body, loop, *last);
  if (!writer.plan()) return false;
  const Value begin = evaluate_bound(body, loop.index.begin);
  const Value end = evaluate_bound(body, loop.index.end);
  body.open_loop(loop.index.variable, writer.write(begin, end), end);
  write_steps(loop.body);
  body.close();
  return true;
}

}  // namespace cleave::codegen
