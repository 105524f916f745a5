#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/graph.hpp"
#include "planner/plan/any_action.hpp"
#include "planner/plan/change_body.hpp"
#include "planner/plan/workload.hpp"

namespace cleave::plan {

/// An index into `Plan::stages`.
using StageId = std::size_t;

/// An input of a stage: these columns of an earlier one. A column may be named twice.
struct Port {
  StageId stage = 0;
  std::vector<std::size_t> columns;
  std::vector<std::string> names{};  ///< What the program calls them here.
  /// How its rows are distributed over the shards of a member. Rows restored from a checkpoint are routed by this.
  /// Replicate also stands for the row of bounds that every shard computes for itself.
  Route route = Route::Any;
  std::vector<std::size_t> key{};              ///< For Route::Hash: the hashed indices among `columns`.
  ir::Blocking blocking = ir::Blocking::No;    ///< `IfItEnds` only for an input that does end.
  std::vector<std::size_t> watermarks{};       ///< The indices among `columns` whose watermarks the stage needs.
  std::optional<std::size_t> released_by{};    ///< The one of `watermarks` that lets the stage emit or forget.
  ir::Grid grid{};                             ///< For Route::Hash.
  ir::Holding holding = ir::Holding::ByValue;  ///< With `released_by`, as in ir::Release; so is `bound`.
  ir::WatermarkSteps bound{};
  std::vector<std::size_t> watched{};  ///< Those of `watermarks` that the operator has asked to be told of as well.
  /// The indices among `columns` by whose hash `send … by` chose each row's member. Empty if no such columns are here.
  std::vector<std::size_t> member_key{};
  void serialize(auto& archive) {
    archive(tagged("stage", stage), tagged("columns", columns), tagged("names", names), tagged("route", route),
            tagged("key", key), tagged("blocking", blocking), tagged("watermarks", watermarks),
            tagged("released_by", released_by), tagged("grid", grid), tagged("holding", holding),
            tagged("bound", bound), tagged("watched", watched), tagged("member_key", member_key));
  }
};

/// A watermark that a stage emits, which is the lowest of its `sources`. A Read stage's watermark has none.
struct WatermarkFlow {
  struct Source {
    std::size_t port = 0;
    std::size_t column = 0;      ///< An index into the port's columns.
    ir::WatermarkSteps steps{};  ///< Applied to its watermark, once the rows that the port holds have lowered that.
    void serialize(auto& archive) { archive(tagged("port", port), tagged("column", column), tagged("steps", steps)); }
  };
  std::size_t column = 0;  ///< An index into the stage's fields.
  std::vector<Source> sources{};
  void serialize(auto& archive) { archive(tagged("column", column), tagged("sources", sources)); }
};

/// Every shard of a location runs every stage of it.
struct Stage {
  Action action;
  std::vector<Port> inputs{};
  std::vector<ir::Field> fields{};  ///< What it emits.
  bool positioned = false;          ///< Its rows carry positions, and ascend by them on each shard.
  std::size_t location = 0;
  ir::SourceSpan span{};
  StageId origin = 0;                       ///< The stage that gave its rows their order; itself if they have none.
  std::string title{};                      ///< For `cleave plan`: what it does, in the program's words.
  std::string note{};                       ///< For `cleave plan`: where its rows are, and why.
  std::vector<WatermarkFlow> watermarks{};  ///< Only those that something downstream waits for.
  ir::LoopId loop{};
  /// Until this loop ends, the stage's operator is rewound after each round instead of being replaced, and so keeps its
  /// tables.
  ir::LoopId kept_in{};
  /// For a Join, Lookup or Without: the input that brings rows in the first round only. Its index serves every round.
  std::optional<std::size_t> kept_port{};
  bool interleaves = false;  ///< Like `union`, it passes on each input's rows even if the other has failed.
  std::string stream{};      ///< The name of the `let` or `output` that it is a step of.
  void serialize(auto& archive) {
    archive(tagged("action", action), tagged("inputs", inputs), tagged("fields", fields),
            tagged("positioned", positioned), tagged("location", location), tagged("span", span),
            tagged("origin", origin), tagged("title", title), tagged("note", note), tagged("watermarks", watermarks),
            tagged("loop", loop), tagged("kept_in", kept_in), tagged("kept_port", kept_port),
            tagged("interleaves", interleaves), tagged("stream", stream));
  }
};

struct Location {
  std::string name;
  std::size_t members = 1;
  std::size_t shards = 1;  ///< For each member.
  void serialize(auto& archive) { archive(name, members, shards); }
};

struct LoopSummary {
  ir::SourceSpan span{};
  std::vector<std::string> pinned{};
  bool repeats = false;                 ///< It has a `repeat if`.
  std::optional<ChangeBody> changes{};  ///< It is no loop of the program, but the second body of one.
  std::int64_t every = 0;               ///< Unless 0, it goes over spans of this length.
  bool live = false;                    ///< Their rows need not ever end.
  void serialize(auto& archive) {
    archive(tagged("span", span), tagged("pinned", pinned), tagged("repeats", repeats), tagged("changes", changes),
            tagged("every", every), tagged("live", live));
  }
};

/// For `cleave plan`: how one kernel was compiled.
struct KernelSummary {
  struct Nest {
    std::vector<std::string> writes;
    std::vector<std::string> loop_order;
    std::vector<std::int64_t> tiles{};  ///< Outermost first.
    bool threaded = false;
    std::vector<std::string> notes{};
    void serialize(auto& archive) { archive(writes, loop_order, tiles, threaded, notes); }
  };
  std::string name;
  std::vector<Nest> groups;
  std::size_t scratch_bytes = 0;
  std::size_t scratch_bytes_without_reuse = 0;
  void serialize(auto& archive) { archive(name, groups, scratch_bytes, scratch_bytes_without_reuse); }
};

/// An operator of a live job that may never forget what it holds.
struct Growth {
  ir::SourceSpan span{};
  std::string what;
  std::string cure;
};

/// A checkpoint stores the stages, the loops and the code, so what their `serialize` writes is a stored format.
struct Plan {
  ir::SourceText source;
  std::vector<Location> locations;
  std::vector<ir::Input> inputs;
  std::vector<ir::Output> outputs;
  std::vector<ir::Extern> externs;
  std::vector<Stage> stages;
  std::vector<LoopSummary> loops;
  std::vector<KernelSummary> kernels;
  std::string code;    ///< The generated C; empty if no stage computes.
  std::string object;  ///< That code as a shared object, once it is compiled.
  /// For each extern, the contents of its library, for hosts that lack the file. Empty if it is to be loaded by name.
  std::vector<std::string> libraries{};
  bool recoverable = false;  ///< It takes checkpoints. Only `Location::shards` then depends on the shard counts.
  Workload workload{};       ///< Only the launcher has it, and what follows.
  std::vector<ir::Choice> choices{};
  std::vector<Growth> growths{};

  /// The fields that a port gives its stage.
  [[nodiscard]] std::vector<ir::Field> fields(const Port& port) const;
  /// Whether a stage is in the second body of a loop.
  [[nodiscard]] bool is_by_changes(const Stage& stage) const { return stage.loop && loops[*stage.loop].changes; }
  /// A block of a port's stream is the positions whose leading i64 agree but for so many low bits.
  [[nodiscard]] unsigned block_bits(const Port& port) const;
  void serialize(auto& archive) {
    archive(source, locations, inputs, outputs, externs, stages, loops, kernels, object, libraries, recoverable);
  }
};

}  // namespace cleave::plan
