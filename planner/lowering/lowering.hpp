#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "planner/codegen/codegen.hpp"
#include "planner/ir/analysis.hpp"
#include "planner/ir/lineage.hpp"
#include "planner/passes/loops/products.hpp"
#include "planner/plan/action_for.hpp"
#include "planner/plan/plan.hpp"

namespace cleave::planner {

/// A lowered node: the stage that emits its rows, and the column there of each of its variables.
struct Stream {
  plan::StageId stage = 0;
  std::map<ir::VariableId, std::size_t> indices{};  ///< Indices into the stage's fields.
  ir::Route route = ir::Route::Any;
  ir::Columns route_key{};
  ir::Grid route_grid{};
  ir::Columns member_key{};  ///< The keys of the `send … by` that brought all its rows to their member.
};

/// A port, with the variables that its columns stand for.
struct Rows {
  plan::Port port;
  ir::Columns columns;
};

/// The columns, and then those of `more` that are not among them.
ir::Columns including(ir::Columns columns, const ir::Columns& more);

/// Drops each watermark that no stage downstream asks for, so that it is never sent.
void prune_watermarks(plan::Plan& plan);

/// Gives each stage in the middle of a named stream that stream's name.
void name_streams(plan::Plan& plan);

/// The `block_bits` that give every shard of a location many blocks of a range of this length.
std::uint8_t range_block_bits(const plan::Plan& plan, std::size_t location, double length);

/// Makes the blocks of each range small enough for the widest of the rows that are made from it.
void limit_range_blocks(plan::Plan& plan);

/// Makes the stages of one node after another. Most operators need only their traits and `plan::action_for`; those
/// that become several stages, or share one, have an overload of `lower`.
class Lowering {
 public:
  Lowering(const ir::Graph& graph, const std::vector<std::size_t>& shards, bool pin, bool recoverable,
           std::vector<passes::Product> products);
  plan::Plan run(const codegen::Options& options) &&;

 private:
  // stages.cpp
  [[nodiscard]] const ir::Node& node() const { return graph_.nodes[id_]; }
  [[nodiscard]] const Stream& input(std::size_t port = 0) const { return streams_[node().inputs[port]]; }
  /// Whether this node may run on several shards. A recoverable plan must serve a resumed job at any shard count.
  [[nodiscard]] bool is_sharded() const { return plan_.recoverable || plan_.locations[node().location].shards > 1; }
  /// The leading columns, and then the others of the first input that this node emits.
  [[nodiscard]] ir::Columns passing(ir::Columns leading = {}) const;
  [[nodiscard]] Rows read(const Stream& stream, const ir::Columns& columns) const;
  void set_route(plan::Port& port, ir::Route route, const ir::Columns& key, const ir::Grid& grid,
                 const ir::Columns& columns) const;
  /// Appends a stage for the current node, with that node's traits.
  Stream add(plan::Action action, std::vector<Rows> inputs, const ir::Columns& emitted, std::string title) {
    return add(std::move(action), std::move(inputs), emitted, std::move(title), traits_);
  }
  Stream add(plan::Action action, std::vector<Rows> inputs, const ir::Columns& emitted, std::string title,
             const ir::Traits& traits);

  // lower.cpp
  template <class Op>
  Stream lower(const Op& op);
  Stream lower(const ir::Read& op);
  Stream lower(const ir::Exchange& exchange);
  Stream lower(const ir::Sort& sort);
  [[nodiscard]] std::string title() const;
  [[nodiscard]] ir::Columns member_key() const;
  void attach_code(const codegen::Options& options);

  // row_wise.cpp
  void find_fused();
  Stream lower(const ir::Map& map);
  Stream lower(const ir::Scan& scan);
  Stream lower(const ir::Range& range);
  Stream lower_run();
  plan::Deadlines lower_deadlines(const ir::Until& until, codegen::Routine& routine) const;
  Stream add_bounded(plan::Action action, const ir::Expr& begin, const ir::Expr& end, const ir::Columns& emitted,
                     std::string title);
  [[nodiscard]] std::string title_of_run(const ir::Scan* scan, const ir::Columns& made, bool filters) const;

  // combiners.cpp
  Stream lower(const ir::Group& group);
  Stream lower(const ir::Window& window);
  Stream lower_aggregation(const ir::Columns& keys, const std::vector<ir::Aggregate>& aggregates,
                           const std::function<plan::Action(const plan::Group&)>& make);
  [[nodiscard]] bool deals_windows() const;
  Rows route_by_block(Rows panes);
  Rows thin_out(plan::Action combiner, Rows rows);
  Rows add_combiner(plan::Action combiner, const Rows& rows, const ir::Columns& emitted, bool positioned);
  Rows add_combined_exchange(const Rows& rows, bool positioned);
  [[nodiscard]] const ir::Exchange* combined_exchange() const;
  [[nodiscard]] bool runs_combiner() const;
  [[nodiscard]] bool may_pass_rows(const plan::Group& group) const;

  // sample_sort.cpp
  Stream add_sample_sort(const ir::Sort& sort);
  plan::Port add_helper(plan::Action action, std::vector<plan::Port> inputs, std::vector<ir::Field> fields,
                        std::string title, std::string note);
  plan::Port add_ordering_exchange(plan::Port rows, plan::Exchange exchange, const std::string& note);

  // halo.cpp
  Stream lower(const ir::Halo& halo);

  // loops.cpp
  Stream lower(const ir::Carry& carry);
  Stream lower(const ir::Pin& pin);
  void start_loop(std::size_t index);
  void note_kept_port();

  // tables.cpp
  Stream lower(const ir::TableRows& rows);
  Stream lower(const ir::TableFetch& fetch);
  Stream lower(const ir::TableEdit& edit);
  [[nodiscard]] plan::Action in_place(plan::Action match) const;

  // products.cpp
  /// The one that the current node is a part of, or null.
  [[nodiscard]] const passes::Product* product_here() const;
  Stream lower_product(const passes::Product& product);
  plan::Port place_edges(const passes::Product& product, const ir::Columns& columns);
  plan::Port answer_asks(const passes::Product& product, const plan::Port& edges, std::vector<ir::Field> keys);
  plan::Port add_to_product(plan::Action action, std::vector<plan::Port> inputs, std::vector<ir::Field> fields,
                            std::string title);

  ir::Graph graph_;
  bool pin_;
  std::vector<passes::Product> products_;
  ir::Lineage lineage_{graph_};
  std::vector<std::vector<ir::Reader>> readers_;
  std::vector<bool> positioned_;
  std::vector<bool> fused_;  ///< Whether each node shares a C function with its one reader.
  std::set<std::size_t> started_loops_;
  std::set<ir::NodeId> scattered_;  ///< The nodes whose rows a clustered Pin has put out of order.
  std::vector<Stream> streams_;
  plan::Plan plan_;
  std::vector<codegen::Routine> routines_;  ///< One for each Compute stage, in order.

  // The node that is being lowered.
  ir::NodeId id_ = 0;
  ir::Traits traits_{};
};

}  // namespace cleave::planner
