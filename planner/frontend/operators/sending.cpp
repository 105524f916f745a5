// The operators that move rows to another location: `send` and `broadcast`.

#include <optional>
#include <utility>

#include "planner/frontend/expressions.hpp"
#include "planner/frontend/hashing.hpp"
#include "planner/frontend/locations.hpp"
#include "planner/frontend/operator_builder.hpp"
#include "planner/frontend/operators/table.hpp"
#include "planner/frontend/order.hpp"
#include "planner/frontend/pipeline_parser.hpp"

namespace cleave::frontend {
namespace {

/// What may follow the destination: `in order`, and then `from NAME`.
struct Manner {
  std::optional<SourceSpan> in_order;
  std::optional<syntax::Name> from;
};

Manner parse_manner(PipelineParser& in) {
  Manner manner;
  if (in.at("in")) {
    manner.in_order = in.advance().span;
    in.expect("order");
  }
  manner.from = in.name_after("from");
  if (manner.from && !manner.in_order && in.at("in") && in.at("order", 1)) {
    fail(in.peek().span, "`in order` must come before `from`",
         fmt::format("write `in order from {}`", format_name(manner.from->text)));
  }
  return manner;
}

/// Without a `member`, every member of the target gets each row.
ir::NodeId add_send(OperatorBuilder& builder, std::size_t target, std::optional<VariableId> member,
                    const Manner& manner, ir::Columns keys = {}) {
  const std::size_t origin = builder.graph.nodes[builder.input].location;
  ir::Send send{.member = member, .from_cluster = is_cluster(builder.scope.context, origin)};
  send.keys = std::move(keys);
  send.in_order = manner.in_order.has_value();
  if (manner.in_order) prepare_send_in_order(builder.scope.context, builder.input, *manner.in_order);
  if (manner.from) send.sender = builder.new_column(*manner.from, {Scalar::I64});
  return add_node(builder.graph, ir::Exchange{.send = send}, {builder.prepared()}, builder.row.columns(), target,
                  builder.keyword.span);
}

/// The column that holds the number of each row's member of the cluster `to`.
VariableId member_column(OperatorBuilder& builder, const syntax::Name& to, std::size_t members,
                         const syntax::Expr& written) {
  const Value number = check_expression(builder.scope, written);
  if (number.type().scalar == Scalar::Str) {
    fail(number.span(), fmt::format("a member's number must be i64, but this is {}", describe(number)),
         fmt::format("let the text choose one, as in `send {} by key`", format_name(to.text)));
  }
  const Expr member = ir::make({.op = Op::Within,
                                .type = {Scalar::I64},
                                .span = to.span,
                                .operands = {coerce(number, {Scalar::I64}, "a member's number")},
                                .constant = static_cast<std::int64_t>(members)});
  return builder.operands.column(member, "member");
}

/// The same where keys choose the member.
VariableId member_column(OperatorBuilder& builder, const syntax::Name& to, std::size_t members,
                         const syntax::Assigns& written, const ir::Columns& columns) {
  Values keys;
  for (const VariableId key : columns) {
    keys.push_back({builder.graph.read(key, written[keys.size()].targets[0].span)});
  }
  const Expr size = constant(Scalar::I64, static_cast<std::int64_t>(members), to.span);
  return builder.operands.column(
      apply(Op::Modulo, {Scalar::I64}, to.span, {hash_of(keys, "a key of `send`", to.span), size}), "member");
}

syntax::OperatorCheck parse_send(PipelineParser& in) {
  const syntax::Name to = in.name("a location");
  const syntax::Expr member = in.at("[") ? in.member() : nullptr;
  if (member && in.at("by"))
    fail(in.keyword().span, "this `send` names its member already", "remove the brackets or `by`");
  const syntax::Assigns keys = in.keys();
  const Manner manner = parse_manner(in);
  return [=](OperatorBuilder& builder) {
    const std::size_t target = find_location(builder.scope.context, to);
    if (!is_cluster(builder.scope.context, target)) {
      if (!member && keys.empty()) return add_send(builder, target, std::nullopt, manner);
      fail(to.span, fmt::format("`{}` is a process, so it has no members", to.text),
           member ? "remove the brackets" : "remove `by` and its keys");
    }
    if (!member && keys.empty()) {
      fail(to.span, fmt::format("`send` needs a member of the cluster `{}`", to.text),
           fmt::format("choose one, as in `{0} by key` or `{0}[id % size({0})]`, or use `broadcast`",
                       format_name(to.text)));
    }
    const std::size_t members = builder.graph.locations[target].members;
    if (member) return add_send(builder, target, member_column(builder, to, members, member), manner);
    const ir::Columns columns = builder.visible_keys(keys);
    return add_send(builder, target, member_column(builder, to, members, keys, columns), manner, columns);
  };
}

syntax::OperatorCheck parse_broadcast(PipelineParser& in) {
  const syntax::Name to = in.name("a cluster");
  const Manner manner = parse_manner(in);
  return [=](OperatorBuilder& builder) {
    const std::size_t target = find_location(builder.scope.context, to);
    if (!is_cluster(builder.scope.context, target)) {
      fail(to.span, fmt::format("`broadcast` needs a cluster, but `{}` is a process", to.text), "use `send`");
    }
    return add_send(builder, target, std::nullopt, manner);
  };
}

}  // namespace

OperatorFamily sending_operators() {
  return {
      {"send", "send workers[id % 4] from sender", parse_send},
      {"broadcast", "broadcast workers from sender", parse_broadcast},
  };
}

}  // namespace cleave::frontend
