// Usage: csr_pagerank EDGES.csv ROUNDS RANKS.csv
//
// What examples/pagerank.clv computes, as one thread would: a loop over compressed rows of incoming edges. It takes
// node numbers to be small enough to index an array, and its sums are not exact.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

namespace {

using Node = std::uint32_t;
constexpr double damping = 0.85;

struct Edge {
  Node source = 0;
  Node target = 0;
};

/// Empty if the file cannot be read, or has a line that does not start with two numbers.
std::vector<Edge> read_edges(const char* path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return {};
  std::string text(file.tellg(), '\0');
  if (!file.seekg(0).read(text.data(), std::ssize(text))) return {};
  std::vector<Edge> edges;
  const char* const end = text.data() + text.size();
  for (const char* place = text.data() + text.find('\n') + 1; place < end;) {
    Edge& edge = edges.emplace_back();
    for (Node* node : {&edge.source, &edge.target}) {
      if (place >= end) return {};
      const auto [after, error] = std::from_chars(place, end, *node);
      if (error != std::errc()) return {};
      place = after + 1;
    }
    while (place < end && place[-1] != '\n') ++place;
  }
  return edges;
}

struct Graph {
  std::vector<std::size_t> starts;  ///< Of each node's run in `sources`, and then the end.
  std::vector<Node> sources;
  std::vector<Node> degrees;
  std::vector<Node> nodes;  ///< Those that have an edge.
};

Graph compress(const std::vector<Edge>& edges) {
  std::size_t size = 0;
  for (const Edge& edge : edges) size = std::max(size, std::size_t{std::max(edge.source, edge.target)} + 1);
  Graph graph{std::vector<std::size_t>(size + 1), std::vector<Node>(edges.size()), std::vector<Node>(size), {}};
  for (const Edge& edge : edges) {
    ++graph.degrees[edge.source];
    ++graph.starts[edge.target];
  }
  for (std::size_t node = 0; node < size; ++node) {
    if (graph.degrees[node] != 0 || graph.starts[node] != 0) graph.nodes.push_back(static_cast<Node>(node));
  }
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  for (const Edge& edge : edges) graph.sources[--graph.starts[edge.target]] = edge.source;
  return graph;
}

std::vector<double> rank(const Graph& graph, std::int64_t rounds) {
  const auto count = static_cast<double>(graph.nodes.size());
  std::vector<double> ranks(graph.degrees.size(), 1 / count);
  std::vector<double> shares(ranks.size());
  for (std::int64_t round = 0; round < rounds; ++round) {
    double lost = 0;
    for (const Node node : graph.nodes) {
      if (graph.degrees[node] == 0) {
        lost += ranks[node];
      } else {
        shares[node] = ranks[node] / graph.degrees[node];
      }
    }
    for (const Node node : graph.nodes) {
      double inflow = 0;
      for (std::size_t at = graph.starts[node]; at < graph.starts[node + 1]; ++at) inflow += shares[graph.sources[at]];
      ranks[node] = (1 - damping) / count + damping * (inflow + lost / count);
    }
  }
  return ranks;
}

void append(std::string& text, auto number, char separator) {
  char digits[32];
  text.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
  text += separator;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::fputs("usage: csr_pagerank EDGES.csv ROUNDS RANKS.csv\n", stderr);
    return 2;
  }
  const Graph graph = compress(read_edges(arguments[1]));
  if (graph.nodes.empty()) {
    std::fprintf(stderr, "csr_pagerank: cannot read edges from %s\n", arguments[1]);
    return 1;
  }
  const std::vector<double> ranks = rank(graph, std::atoll(arguments[2]));
  std::string text = "node,rank\n";
  for (const Node node : graph.nodes) {
    append(text, node, ',');
    append(text, ranks[node], '\n');
  }
  if (!(std::ofstream(arguments[3], std::ios::binary) << text << std::flush)) {
    std::perror(arguments[3]);
    return 1;
  }
}
