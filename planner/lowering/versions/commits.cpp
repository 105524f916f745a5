#include "planner/lowering/versions/commits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "planner/lowering/versions/stage_order.hpp"
#include "planner/lowering/versions/table_uses.hpp"

namespace cleave::planner {
namespace {

using plan::Stage;
using plan::StageId;

/// A commit waits only for stages that stand before it, so no wait can be for something that needs the commit. The
/// program's own steps keep their order, and with it the order of their failures.
class CommitPlacer {
 public:
  explicit CommitPlacer(plan::Plan& plan)
      : plan_(plan), count_(plan.stages.size()), holds_(find_holds(plan)), before_(count_), after_(count_) {}

  void run() {
    if (holds_.empty()) return;
    next_table_ = holds_.rbegin()->first + 1;
    find_versions();
    for (StageId id = 0; id < count_; ++id) place(id);
    std::vector<StageId> order;
    for (StageId id = 0; id < count_; ++id) {
      for (const StageId added : before_[id]) list(added, order);
      if (!moved_.contains(id)) list(id, order);
    }
    arrange_stages(plan_, order);
  }

 private:
  struct Version {
    std::size_t table = 0;
    bool is_read = false;
    std::optional<StageId> readable{};     ///< The stage whose end says that the table has these rows.
    std::vector<StageId> readers{};        ///< So far.
    std::optional<StageId> replaced_by{};  ///< The commit that takes them away.
    std::optional<StageId> mirror{};
  };

  template <class Action>
  [[nodiscard]] bool is(StageId id) const {
    return std::holds_alternative<Action>(plan_.stages[id].action);
  }

  void list(StageId id, std::vector<StageId>& order) const {
    order.push_back(id);
    order.insert(order.end(), after_[id].begin(), after_[id].end());
  }

  StageId add(Stage stage) {
    after_.emplace_back();
    return append_unordered(plan_, std::move(stage));
  }

  /// The stage that takes a reader's version from the loop in which that is made: a Pin, or the reader.
  [[nodiscard]] std::pair<StageId, std::size_t> entry_of(StageId reader, std::size_t port) const {
    const StageId input = plan_.stages[reader].inputs[port].stage;
    return is<plan::Pin>(input) ? std::pair<StageId, std::size_t>(input, 0) : std::pair(reader, port);
  }

  plan::Port& version_port(StageId reader, const TableRead& read) {
    const auto [stage, port] = entry_of(reader, read.port);
    return plan_.stages[stage].inputs[port];
  }

  /// A Carry that takes a version takes its table over, and the Leave of its slot hands that back. That of the
  /// table's own loop gives rows.
  void find_versions() {
    for (StageId id = 0; id < count_; ++id) {
      Stage& stage = plan_.stages[id];
      if (const auto* hold = std::get_if<plan::Hold>(&stage.action)) {
        versions_[id] = {.table = hold->table, .readable = id};
      } else if (const std::optional<TableRead> read = table_read_by(stage)) {
        version_read_by_[id] = version_port(id, *read).stage;
        versions_.at(version_read_by_[id]).is_read = true;
      } else if (is<plan::TableEdit>(id) || is<plan::Carry>(id) || is<plan::Next>(id) || is<plan::Leave>(id)) {
        const auto earlier = versions_.find(stage.inputs[0].stage);
        if (earlier == versions_.end()) continue;
        const ir::LoopId own_loop = plan_.stages[holds_.at(earlier->second.table)].loop;
        if (is<plan::Leave>(id) && plan_.stages[earlier->first].loop == own_loop) continue;
        // The edits of a loop that has the table are counted from the first, so none from outside it may be left.
        versions_[id] = {earlier->second.table, is<plan::Carry>(id) || is<plan::Leave>(id)};
      }
    }
  }

  void place(StageId id) {
    for (std::size_t port = 0; port < plan_.stages[id].inputs.size(); ++port) {
      const StageId input = plan_.stages[id].inputs[port].stage;
      const auto found = versions_.find(input);
      if (found == versions_.end()) continue;
      Version& version = found->second;
      if (version.is_read && !version.readable) {
        version.readable = commit(version.table, input, id);
        current_[version.table] = input;
      }
      StageId taken = version.readable.value_or(input);
      if (is<plan::Carry>(id)) taken = commit(version.table, taken, id);
      plan_.stages[id].inputs[port].stage = taken;
    }
    if (auto* edit = std::get_if<plan::TableEdit>(&plan_.stages[id].action)) {
      const auto* const earlier = std::get_if<plan::TableEdit>(&plan_.stages[plan_.stages[id].inputs[0].stage].action);
      edit->place = earlier != nullptr ? earlier->place + 1 : 0;
    }
    if (const auto* hold = std::get_if<plan::Hold>(&plan_.stages[id].action)) current_[hold->table] = id;
    if (const auto read = version_read_by_.find(id); read != version_read_by_.end()) {
      Version& version = versions_.at(read->second);
      version.replaced_by ? serve_late(id, version) : version.readers.push_back(id);
    }
  }

  /// Adds the stage that applies the edits up to a version, just before one that needs them.
  StageId commit(std::size_t table, StageId version, StageId user) {
    const StageId made = add(stage_on(version, plan::TableCommit{table}, "apply the edits of " + name_of(table)));
    before_[user].push_back(made);
    const auto current = current_.extract(table);
    // The readers in an inner loop have all ended when that hands the table back.
    if (current && plan_.stages[current.mapped()].loop == plan_.stages[made].loop) {
      replace(versions_.at(current.mapped()), made, user);
    }
    return made;
  }

  /// Has a commit wait for the readers that a version has had so far.
  void replace(Version& version, StageId by, StageId user) {
    version.replaced_by = by;
    for (const StageId reader : version.readers) {
      const ir::LoopId own = plan_.stages[by].loop;
      const ir::LoopId loop = plan_.stages[reader].loop;
      const std::optional<StageId> last = loop == own ? reader : ended_loop(own, loop, plan_.stages[by].location, user);
      last ? await(version, *last) : serve_late(reader, version);
    }
  }

  /// The Loop stage by which `inside` is entered from `outside`, if all of that loop stands before a stage.
  [[nodiscard]] std::optional<StageId> ended_loop(ir::LoopId outside, ir::LoopId inside, std::size_t location,
                                                  StageId user) const {
    while (parents_.at(*inside) != outside) inside = parents_.at(*inside);
    for (StageId id = user; id < count_; ++id) {
      for (ir::LoopId loop = plan_.stages[id].loop; loop; loop = parents_.at(*loop)) {
        if (loop == inside) return std::nullopt;
      }
    }
    for (StageId id = 0;; ++id) {
      const auto* const loop = std::get_if<plan::Loop>(&plan_.stages[id].action);
      if (loop != nullptr && loop->loop == inside && plan_.stages[id].location == location) return id;
    }
  }

  /// One that has no other input need only be moved.
  void serve_late(StageId reader, Version& version) {
    const StageId readable = *version.readable;
    if (plan_.stages[reader].inputs.size() == 1 && plan_.stages[reader].loop == plan_.stages[readable].loop) {
      moved_.insert(reader);
      after_[readable].push_back(reader);
      await(version, reader);
      return;
    }
    if (!version.mirror) {
      Stage mirror = stage_on(readable, plan::TableMirror{version.table, next_table_++},
                              "keep the earlier rows of " + name_of(version.table));
      mirror.kept_in = plan_.stages[holds_.at(version.table)].loop;
      version.mirror = add(std::move(mirror));
      after_[readable].push_back(*version.mirror);
      await(version, *version.mirror);
      plan_.choices.push_back({"incremental", plan_.stages[reader].span,
                               fmt::format("`{}` is held twice", name_of(version.table)),
                               "this step reads its rows as they were, after another has read them edited"});
    }
    const std::optional<TableRead> read = table_read_by(plan_.stages[reader]);
    *read->table = std::get<plan::TableMirror>(plan_.stages[*version.mirror].action).mirror;
    version_port(reader, *read).stage = *version.mirror;
  }

  void await(const Version& version, StageId reader) {
    std::vector<plan::Port>& awaited = plan_.stages[*version.replaced_by].inputs;
    if (std::ranges::count(awaited, reader, &plan::Port::stage) == 0) awaited.push_back({reader, {}});
  }

  /// A stage that takes a version and is one.
  [[nodiscard]] Stage stage_on(StageId version, plan::Action action, std::string title) const {
    const Stage& source = plan_.stages[version];
    return {.action = std::move(action),
            .inputs = {{.stage = version, .columns = {}, .blocking = ir::Blocking::Yes}},
            .fields = source.fields,
            .location = source.location,
            .span = source.span,
            .title = std::move(title),
            .note = source.note,
            .loop = source.loop,
            .stream = source.stream};
  }

  [[nodiscard]] const std::string& name_of(std::size_t table) const { return plan_.stages[holds_.at(table)].stream; }

  [[nodiscard]] std::map<std::size_t, ir::LoopId> find_parents() const {
    std::map<std::size_t, ir::LoopId> parents;
    for (const Stage& stage : plan_.stages) {
      if (const auto* loop = std::get_if<plan::Loop>(&stage.action)) parents[loop->loop] = stage.loop;
    }
    return parents;
  }

  plan::Plan& plan_;
  const std::size_t count_;  ///< The stages that the plan had.
  const std::map<std::size_t, StageId> holds_;
  const std::map<std::size_t, ir::LoopId> parents_ = find_parents();
  std::size_t next_table_ = 0;
  std::map<StageId, Version> versions_;
  std::map<StageId, StageId> version_read_by_;
  std::map<std::size_t, StageId> current_;    ///< By table: the version that can be read at this point.
  std::vector<std::vector<StageId>> before_;  ///< The stages that are to stand just before each,
  std::vector<std::vector<StageId>> after_;   ///< and just after it.
  std::set<StageId> moved_;
};

}  // namespace

void add_table_commits(plan::Plan& plan) { CommitPlacer(plan).run(); }

}  // namespace cleave::planner
