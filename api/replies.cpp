#include "api/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <variant>

#include "planner/ir/lineage.hpp"
#include "runtime/io/replies.hpp"
#include "runtime/io/source.hpp"

namespace cleave::api {
namespace {

/// For each node, whether a live input feeds it.
std::vector<bool> fed_live(const ir::Graph& graph, const io::Bindings& bindings) {
  std::vector<bool> live;
  live.reserve(graph.nodes.size());
  for (const ir::Node& node : graph.nodes) {
    const auto* const read = std::get_if<ir::Read>(&node.op);
    live.push_back(read != nullptr
                       ? io::is_live(bindings.sources[graph.inputs[read->input].rereads.value_or(read->input)])
                       : node.loop || std::ranges::any_of(node.inputs, [&](ir::NodeId id) { return live[id]; }));
  }
  return live;
}

/// Whether each row of the output comes of one request, is for its client, and waits for no later row of a live input.
bool is_direct(const ir::Graph& graph, const io::Bindings& bindings, const ReplyRoute& route) {
  const std::vector<bool> live = fed_live(graph, bindings);
  const ir::Node* node = &*std::ranges::find_if(graph.nodes, [&](const ir::Node& one) {
    const auto* const write = std::get_if<ir::Write>(&one.op);
    return write != nullptr && write->output == route.output;
  });
  const ir::VariableId recipient = std::get<ir::Write>(node->op).written.at(
      io::recipient_field(io::Address(bindings.sinks[route.output]), graph.outputs[route.output].fields));
  for (; !node->inputs.empty(); node = &graph.nodes[node->inputs.front()]) {
    const ir::Traits traits = ir::traits_of(node->op);
    const bool waits =
        traits.ports.front().blocking != ir::Blocking::No || (node->inputs.size() > 1 && live[node->inputs.back()]);
    if (waits || traits.order != ir::RowOrder::Kept || node->loop) return false;
  }
  const auto* const read = std::get_if<ir::Read>(&node->op);
  if (read == nullptr || read->input != route.input) return false;
  const std::vector<ir::Field>& fields = graph.inputs[route.input].fields;
  const std::string name = io::Address(bindings.sources[route.input]).option("client").value();
  const auto client = static_cast<std::size_t>(std::ranges::find(fields, name, &ir::Field::name) - fields.begin());
  return ir::Lineage(graph).root(recipient) == read->fields.at(client);
}

std::size_t input_answered_by(const ir::Graph& graph, const io::Bindings& bindings, const io::Address& sink) {
  std::vector<std::size_t> inputs;
  bool listens = false;
  for (std::size_t input = 0; input < bindings.sources.size(); ++input) {
    const io::Address source(bindings.sources[input]);
    if (source.target() != sink.target()) continue;
    listens = true;
    if (source.option("client")) inputs.push_back(input);
  }
  if (!listens) {
    sink.refuse(
        "`to=` replies to the clients of an input, and none listens at this address; spell the host and the port as in "
        "that `--in`");
  }
  if (inputs.empty()) sink.refuse("`to=` needs the numbers of the clients; add `client=FIELD` to the input's address");
  if (inputs.size() > 1) {
    sink.refuse(fmt::format("the inputs `{}` and `{}` both have this address; give one of them another host or port",
                            graph.inputs[inputs[0]].name, graph.inputs[inputs[1]].name));
  }
  io::check_source(bindings.sources[inputs.front()], graph.inputs[inputs.front()].fields);
  return inputs.front();
}

}  // namespace

std::vector<ReplyRoute> find_reply_routes(const ir::Graph& graph, const io::Bindings& bindings) {
  std::vector<ReplyRoute> routes;
  for (std::size_t output = 0; output < bindings.sinks.size(); ++output) {
    const io::Address sink(bindings.sinks[output]);
    const auto has_clients = [&](const std::string& text) {
      const io::Address source(text);
      return source.target() == sink.target() && source.option("client");
    };
    if (io::takes_replies(sink)) {
      const std::size_t input = input_answered_by(graph, bindings, sink);
      if (std::ranges::count(routes, input, &ReplyRoute::input) != 0) {
        sink.refuse("two outputs reply to the clients of this input; make them one, with `union`");
      }
      ReplyRoute& route = routes.emplace_back(ReplyRoute{input, output});
      route.direct = is_direct(graph, bindings, route);
    } else if (sink.is_socket() && !sink.target().ends_with(":0") &&
               std::ranges::any_of(bindings.sources, has_clients)) {
      sink.refuse("an input listens at this address; add `to=FIELD` to reply to its clients, or choose another port");
    }
  }
  return routes;
}

}  // namespace cleave::api
