// baseline bfs|sssp|wcc FOLDER TABLE.csv
// The programs' own algorithms, round for round, on one thread over adjacency arrays. It reads the same files and
// writes the same table. Unlike the programs, it relies on nodes being numbered from 1 without gaps.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

namespace {

using Node = std::uint32_t;
constexpr Node source = 1;

struct Edge {
  Node from, to;
  double weight;
};

std::string read_file(const std::filesystem::path& path) {
  std::string text(std::filesystem::file_size(path), '\0');
  std::ifstream(path).read(text.data(), text.size());
  return text;
}

std::vector<Edge> parse_edges(const std::string& text) {
  std::vector<Edge> edges;
  for (const char *at = text.data() + text.find('\n') + 1, *end = text.data() + text.size(); at < end;) {
    Edge& edge = edges.emplace_back();
    at = std::from_chars(at, end, edge.from).ptr + 1;
    at = std::from_chars(at, end, edge.to).ptr + 1;
    at = std::from_chars(at, end, edge.weight).ptr + 1;
  }
  return edges;
}

// The arcs that leave node n are those from start[n] up to start[n + 1]. There is no node 0.
struct Graph {
  Node size;
  std::vector<std::uint32_t> start;
  std::vector<Node> target;
  std::vector<double> weight;

  Graph(Node size, const std::vector<Edge>& edges) : size(size), start(size + 1) {
    for (const Edge& edge : edges) {
      ++start[edge.from + 1];
      ++start[edge.to + 1];
    }
    std::partial_sum(start.begin(), start.end(), start.begin());
    target.resize(start.back());
    weight.resize(start.back());
    auto next = start;
    auto add = [&](Node from, Node to, double length) {
      target[next[from]] = to;
      weight[next[from]++] = length;
    };
    for (const Edge& edge : edges) {
      add(edge.from, edge.to, edge.weight);
      add(edge.to, edge.from, edge.weight);
    }
  }
};

template <class Value>
void print_row(Node node, Value value) {
  char line[64];
  char* end = std::to_chars(line, line + 16, node).ptr;
  *end++ = ',';
  end = std::to_chars(end, line + 63, value).ptr;
  *end++ = '\n';
  std::fwrite(line, 1, end - line, stdout);
}

template <class Value>
void print_table(const char* header, const std::vector<Value>& values) {
  std::puts(header);
  for (Node node = 1; node < values.size(); ++node) print_row(node, values[node]);
}

// In each round the nodes that have just changed make an offer along each arc, and a node takes the least if it is
// better.
template <class Value, class Offer>
void spread(const Graph& graph, std::vector<Value>& best, std::vector<Node> frontier, Offer offer) {
  std::vector<Value> least = best;
  for (std::vector<Node> better; !frontier.empty(); frontier.swap(better), better.clear()) {
    for (Node node : frontier) {
      for (auto arc = graph.start[node]; arc < graph.start[node + 1]; ++arc) {
        const Node to = graph.target[arc];
        const Value offered = offer(best[node], arc);
        if (offered >= least[to]) continue;
        if (least[to] == best[to]) better.push_back(to);
        least[to] = offered;
      }
    }
    for (Node node : better) best[node] = least[node];
  }
}

void bfs(const Graph& graph) {
  std::vector<std::int64_t> depth(graph.size, std::numeric_limits<std::int64_t>::max());
  depth[source] = 0;
  spread(graph, depth, {source}, [](std::int64_t hops, auto) { return hops + 1; });
  print_table("node,depth", depth);
}

void sssp(const Graph& graph) {
  std::vector<double> distance(graph.size, std::numeric_limits<double>::infinity());
  distance[source] = 0;
  spread(graph, distance, {source}, [&](double so_far, auto arc) { return so_far + graph.weight[arc]; });
  print_table("node,distance", distance);
}

void wcc(const Graph& graph) {
  std::vector<Node> label(graph.size);
  std::iota(label.begin(), label.end(), 0);
  spread(graph, label, label, [](Node own, auto) { return own; });
  print_table("node,label", label);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 || std::freopen(argv[3], "w", stdout) == nullptr) {
    std::fputs("usage: baseline bfs|sssp|wcc FOLDER TABLE.csv\n", stderr);
    return 2;
  }
  const std::string algorithm = argv[1];
  const std::filesystem::path folder = argv[2];
  const Node size = std::ranges::count(read_file(folder / "vertices.csv"), '\n');  // the header stands for node 0
  const Graph graph(size, parse_edges(read_file(folder / "edges.csv")));
  if (algorithm == "bfs") bfs(graph);
  if (algorithm == "sssp") sssp(graph);
  if (algorithm == "wcc") wcc(graph);
}
