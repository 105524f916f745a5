#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/ir/analysis.hpp"
#include "planner/ir/tagged.hpp"
#include "planner/plan/record_layout.hpp"

namespace cleave::plan {

// What a stage does. Columns are named by index, and `keys` counts the leading columns of an input that are its key.
// Unless its comment says otherwise, a stage emits the columns of its first input and then those that it makes.
//
// Checkpoints store an action under its `stored_as`, and each member under its tag: see transport/tagged.hpp.

struct Read {
  static constexpr std::string_view stored_as = "read";
  static constexpr unsigned block_bits = 24;  ///< A block is a split.
  std::size_t input = 0;
  void serialize(auto& archive) { archive(tagged("input", input)); }
};

/// One row of no columns, on every shard.
struct Unit {
  static constexpr std::string_view stored_as = "unit";
  void serialize(auto& /*archive*/) {}
};

/// Takes one row of begin and end on every shard, and emits this shard's blocks of that range, as one column.
struct Range {
  static constexpr std::string_view stored_as = "range";
  /// With this its rows are distributed by Route::Blocks. Without, a shard's share depends on the shard count.
  std::optional<std::uint8_t> block_bits{};
  void serialize(auto& archive) { archive(tagged("block_bits", block_bits)); }
};

/// Of a scan whose last state is its key's deadline. If it `emits` expiries, its function makes the deadline as a last
/// column, and in place of that the stage emits each row's time and whether it is an expiry.
struct Deadlines {
  std::size_t time = 0;  ///< The column of the input that never descends.
  bool emits = false;
  bool only_expiries = false;  ///< Its readers drop all other rows, so it need not emit them.
  std::int64_t offset = 0;     ///< If it `emits`: how far a row's time is above that with which its position starts.
  void serialize(auto& archive) {
    archive(tagged("time", time), tagged("emits", emits), tagged("only_expiries", only_expiries),
            tagged("offset", offset));
  }
};

/// One generated function. It emits the columns `passed` of its input, and then those that the function makes.
struct Compute {
  static constexpr std::string_view stored_as = "compute";
  std::string symbol;
  std::vector<std::size_t> passed;
  bool filters = false;
  bool scans = false;  ///< The function has state for each key.
  std::size_t keys = 0;
  RecordLayout state{};  ///< Of each key of a scan.
  std::size_t scratch_bytes = 0;
  std::optional<Deadlines> deadlines{};
  bool reads_counter = false;  ///< That of its own loop.
  bool weighted = false;       ///< Its input ends in the weights of changes, which the function does not know of.
  std::optional<std::vector<std::size_t>> shown{};  ///< The inputs that `--rejects` lists of a row. By default, all.
  /// The function tells a total's overflow from others, and heeds `cl_call::skips_failures`.
  bool knows_skipping = false;
  bool fails_after_scan = false;  ///< A step may fail that comes after the scan's own.
  bool may_spoil_state = true;    ///< A row that fails in the scan's own steps may have changed its key's state.
  void serialize(auto& archive) {
    archive(tagged("symbol", symbol), tagged("passed", passed), tagged("filters", filters), tagged("scans", scans),
            tagged("keys", keys), tagged("state", state), tagged("scratch_bytes", scratch_bytes),
            tagged("deadlines", deadlines), tagged("reads_counter", reads_counter), tagged("weighted", weighted),
            tagged("shown", shown), tagged("knows_skipping", knows_skipping),
            tagged("fails_after_scan", fails_after_scan), tagged("may_spoil_state", may_spoil_state));
  }
};

/// Its input starts with the complaint and the `shown` columns, which are not emitted.
struct Assert {
  static constexpr std::string_view stored_as = "assert";
  std::size_t shown = 0;
  void serialize(auto& archive) { archive(tagged("shown", shown)); }
};

struct Number {
  static constexpr std::string_view stored_as = "number";
  std::size_t keys = 0;
  void serialize(auto& archive) { archive(tagged("keys", keys)); }
};

/// A `combiner` only reduces the rows that an exchange carries, and may let more than `count` through.
struct Take {
  static constexpr std::string_view stored_as = "take";
  std::size_t keys = 0;
  std::int64_t count = 0;
  bool combiner = false;
  void serialize(auto& archive) { archive(tagged("keys", keys), tagged("count", count), tagged("combiner", combiner)); }
};

/// The arguments are the leading columns, and are not emitted.
struct Explode {
  static constexpr std::string_view stored_as = "explode";
  ir::Pieces pieces = ir::Pieces::Range;
  std::size_t shown = 0;  ///< So many columns after the arguments are only for `--rejects`.
  void serialize(auto& archive) { archive(tagged("pieces", pieces), tagged("shown", shown)); }
};

struct Aggregate {
  ir::Reducer reducer = ir::Reducer::Count;
  std::vector<std::size_t> arguments;  ///< Columns of the rows; unused by the Final phase.
  std::vector<ir::Type> argument_types;
  ir::Type result;
  double fraction = 0;
  std::string separator{};
  std::string column{};  ///< As in ir::Aggregate.
  void serialize(auto& archive) {
    archive(tagged("reducer", reducer), tagged("arguments", arguments), tagged("argument_types", argument_types),
            tagged("result", result), tagged("fraction", fraction), tagged("separator", separator),
            tagged("column", column));
  }
};

/// Whole: rows to results. Partial, a combiner: rows to unrounded accumulators. Final: accumulators to results.
enum class Phase : std::uint8_t { Whole, Partial, Final };

/// Emits the keys, then each aggregate's result or its `partial_types`. Without keys, shard 0 always emits a result.
/// The Final phase also aggregates the rows of `uncombined` batches.
struct Group {
  static constexpr std::string_view stored_as = "group";
  std::size_t keys = 0;
  std::vector<Aggregate> aggregates;
  Phase phase = Phase::Whole;
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("aggregates", aggregates), tagged("phase", phase));
  }
};

/// The Partial phase of a Group.
struct GroupCombiner {
  static constexpr std::string_view stored_as = "group_combiner";
  Group group;
  bool passes_rows = false;  ///< When combining does not pay, it may emit its input, as `uncombined` batches.
  void serialize(auto& archive) { archive(tagged("group", group), tagged("passes_rows", passes_rows)); }
};

/// The columns in which an aggregate's accumulator travels.
std::vector<ir::Type> partial_types(const Aggregate& aggregate);

/// The last of the group's keys is the time. In that column the Partial phase emits the start of a pane, which is a
/// span of time with no window's start or end inside it. Whole and Final emit the window's start there, and its end as
/// a last column. Their rows are ordered by start and then by the other keys, whose ordered bytes are a row's position.
struct Window {
  static constexpr std::string_view stored_as = "window";
  Group group;
  std::int64_t every = 1;
  std::int64_t size = 1;
  /// Its last phase slides the values of `quantile` and `count_distinct` from one window to the next.
  bool slides = false;
  /// Unless 0, a key numbers runs of so many windows. The Partial phase makes it, as a last column.
  std::int64_t block_windows = 0;
  /// Unless 0, Whole and Final emit running totals, which start at its multiples. Positions still have the pane's
  /// start.
  std::int64_t since = 0;
  void serialize(auto& archive) {
    archive(tagged("group", group), tagged("every", every), tagged("size", size), tagged("slides", slides),
            tagged("block_windows", block_windows), tagged("since", since));
  }
};

/// Emits the keys, then each aggregate's result, at the position of the row that makes the count. `when` is a column of
/// its input.
struct Quorum {
  static constexpr std::string_view stored_as = "quorum";
  std::size_t keys = 0;
  std::int64_t count = 1;
  std::optional<std::int64_t> of{};
  std::optional<std::size_t> when{};
  bool forgets = false;  ///< It drops the oldest of the keys that have had all their `of` rows.
  std::vector<Aggregate> aggregates{};
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("count", count), tagged("of", of), tagged("when", when),
            tagged("forgets", forgets), tagged("aggregates", aggregates));
  }
};

/// Makes the columns of the right input that follow its keys, and with `outer` a bool after them.
struct Join {
  static constexpr std::string_view stored_as = "join";
  std::size_t keys = 0;
  bool outer = false;  ///< A left row that has no match is emitted too, with false in that bool.
  /// Unless 0: once the right input has more rows in all, the left is looked at too, in case it is the smaller.
  std::uint64_t doubt_rows = 0;
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("outer", outer), tagged("doubt_rows", doubt_rows));
  }
};

/// Makes the columns of the right input that follow its keys, and with `Flag` a bool after them.
struct Lookup {
  static constexpr std::string_view stored_as = "lookup";
  std::size_t keys = 0;
  ir::Unmatched unmatched = ir::Unmatched::Fail;
  bool scattered = false;  ///< Left rows come out of order, so the first unmatched one may not be the earliest.
  void serialize(auto& archive) {
    archive(tagged("keys", keys), tagged("unmatched", unmatched), tagged("scattered", scattered));
  }
};

struct Without {
  static constexpr std::string_view stored_as = "without";
  std::size_t keys = 0;
  bool within = false;  ///< It keeps the rows that have a match, instead of the others.
  void serialize(auto& archive) { archive(tagged("keys", keys), tagged("within", within)); }
};

/// Emits a code for each value of its one column, but may leave out repeats. A null code says that it has given up.
struct SieveKeys {
  static constexpr std::string_view stored_as = "sieve_keys";
  double sifted_rows = 0;
  void serialize(auto& archive) { archive(tagged("sifted_rows", sifted_rows)); }
};

/// May drop the rows whose key has no code in its second input. The key is the first column, and is not emitted.
struct Sieve {
  static constexpr std::string_view stored_as = "sieve";
  void serialize(auto& /*archive*/) {}
};

/// A column may be optional in the stage's `fields` and not in an input.
struct Union {
  static constexpr std::string_view stored_as = "union";
  void serialize(auto& /*archive*/) {}
};

/// Every column is a key. A `combiner` only reduces the rows that an exchange carries, and may let repeats through.
struct Distinct {
  static constexpr std::string_view stored_as = "distinct";
  bool combiner = false;
  void serialize(auto& archive) { archive(tagged("combiner", combiner)); }
};

/// Sorts this shard's rows by the leading columns, then by their positions if they have any. Each row's new position
/// is that order as bytes, made unique across the shards.
struct Sort {
  static constexpr std::string_view stored_as = "sort";
  std::vector<std::uint8_t> descending;  ///< One for each key.
  std::optional<std::int64_t> limit{};   ///< A top-k: only this many rows of each `limit_keys` are read.
  std::vector<std::size_t> limit_keys{};
  void serialize(auto& archive) {
    archive(tagged("descending", descending), tagged("limit", limit), tagged("limit_keys", limit_keys));
  }
};

// The stages of a sample sort, whose rows sort as a Sort's do. A *bucket* is a range of that order, and buckets have
// ascending labels. Checkpoints hold the encoded keys of the samples and splitters.

/// Emits the keys of some of its rows as bytes, each with the weight of the rows that it stands for.
struct SampleKeys {
  static constexpr std::string_view stored_as = "sample_keys";
  std::vector<std::uint8_t> descending;
  void serialize(auto& archive) { archive(tagged("descending", descending)); }
};

/// Takes all the samples. Emits the key at which each bucket starts and its label, but for the first, whose label is 0.
struct ChooseSplitters {
  static constexpr std::string_view stored_as = "choose_splitters";
  bool spreads = false;  ///< The sorted rows may each be much work, so even a few are shared between the shards.
  void serialize(auto& archive) { archive(tagged("spreads", spreads)); }
};

/// Holds its rows until its second input has brought the splitters. Makes their positions, if they have any, and then
/// their buckets' labels.
struct LabelBuckets {
  static constexpr std::string_view stored_as = "label_buckets";
  std::vector<std::uint8_t> descending;
  void serialize(auto& archive) { archive(tagged("descending", descending)); }
};

/// Sorts whole buckets, and drops what LabelBuckets made. A row's position is its label and then its index.
struct SortBuckets {
  static constexpr std::string_view stored_as = "sort_buckets";
  static constexpr unsigned block_bits = 32;  ///< A block is a bucket.
  std::vector<std::uint8_t> descending;
  void serialize(auto& archive) { archive(tagged("descending", descending)); }
};

// The stages of a halo. The input of each starts with the keys and the tile.

struct Margin {
  std::size_t keys = 0;
  std::int64_t width = 0;
  std::vector<std::int64_t> wrap{};  ///< Empty if the grid does not wrap.
  void serialize(auto& archive) { archive(tagged("keys", keys), tagged("width", width), tagged("wrap", wrap)); }
};

/// For each neighbour of a tile, emits its keys as i64s, the side on which it has the tile, and the bytes that it
/// takes from there. The tile itself gets such a row too, with no bytes.
struct Edges {
  static constexpr std::string_view stored_as = "edges";
  Margin margin;
  void serialize(auto& archive) { archive(tagged("margin", margin)); }
};

/// Takes all the edges from its second input. Then makes each padded tile, and does not emit the tile.
struct Halo {
  static constexpr std::string_view stored_as = "halo";
  Margin margin;
  std::uint64_t outside = 0;  ///< The bits of an element where there is no tile.
  void serialize(auto& archive) { archive(tagged("margin", margin), tagged("outside", outside)); }
};

using ir::Route;

/// Which members get a row: the sender's own, the one that the input's last column names, or all.
enum class Audience : std::uint8_t { Own, Named, All };

/// Moves rows from the shards of its input's location to those of its own, merged by position if it is `positioned`.
struct Exchange {
  static constexpr std::string_view stored_as = "exchange";
  Route route = Route::Hash;
  std::vector<std::size_t> key{};  ///< The hashed indices among the columns that it emits.
  bool combined = false;
  std::string why{};
  Audience audience = Audience::Own;  ///< A column that names the member is not emitted.
  bool appends_sender = false;        ///< The receiver makes a last column of the member that the rows came from.
  /// The columns of the `uncombined` batches that it carries, if its combiner `passes_rows`.
  std::vector<ir::Field> uncombined{};
  /// It only puts rows in order, for an output or a sort, and so is not among the exchanges that a program causes.
  bool orders = false;
  bool extends_positions = false;  ///< The receiver appends its own member's number to the positions, after the merge.
  ir::Grid grid{};                 ///< Of Hash.
  bool splits_hot_keys = false;    ///< Of Hash. Its one reader matches rows: see runtime/worker/hot_keys.
  bool addressed = false;  ///< Of Any. The input's last column, an i32 that is not emitted, names each row's shard.
  void serialize(auto& archive) {
    archive(tagged("route", route), tagged("key", key), tagged("combined", combined), tagged("why", why),
            tagged("audience", audience), tagged("appends_sender", appends_sender), tagged("uncombined", uncombined),
            tagged("orders", orders), tagged("extends_positions", extends_positions), tagged("grid", grid),
            tagged("splits_hot_keys", splits_hot_keys), tagged("addressed", addressed));
  }
};

/// Formats rows and sends them to the launcher, which merges them by position if the stage is `positioned`.
struct Write {
  static constexpr std::string_view stored_as = "write";
  std::size_t output = 0;
  void serialize(auto& archive) { archive(tagged("output", output)); }
};

/// Takes one row of begin and end on every shard, and runs the rounds. Every location has one for each loop.
struct Loop {
  static constexpr std::string_view stored_as = "loop";
  std::size_t loop = 0;
  void serialize(auto& archive) { archive(tagged("loop", loop)); }
};

/// Buffers its input, which comes from outside its loop, and replays it in every round. With `once` it does so only in
/// the first round of each run of the loop `Stage::kept_in`.
struct Pin {
  static constexpr std::string_view stored_as = "pin";
  bool once = false;
  /// Rows that agree on these columns are put near each other, for the group that they feed. Their positions then no
  /// longer ascend, and a Lookup on the way is `scattered`.
  std::vector<std::size_t> clustered_by{};
  bool replayed = false;  ///< A PlayBuffer reads its buffer, so it keeps and saves the rows even with `once`.
  void serialize(auto& archive) {
    archive(tagged("once", once), tagged("clustered_by", clustered_by), tagged("replayed", replayed));
  }
};

/// Its input comes from just outside its loop, and ascends by the first column, which is not emitted. Each round gets
/// the rows in which that is the loop's counter.
struct SpanRows {
  static constexpr std::string_view stored_as = "span_rows";
  void serialize(auto& /*archive*/) {}
};

struct Carry {
  static constexpr std::string_view stored_as = "carry";
  std::size_t slot = 0;
  void serialize(auto& archive) { archive(tagged("slot", slot)); }
};

/// Without a slot it is `repeat if`.
struct Next {
  static constexpr std::string_view stored_as = "next";
  std::optional<std::size_t> slot{};
  bool weighted = false;  ///< It takes changes, whose weight is their last column.
  void serialize(auto& archive) { archive(tagged("slot", slot), tagged("weighted", weighted)); }
};

struct Leave {
  static constexpr std::string_view stored_as = "leave";
  std::size_t slot = 0;
  void serialize(auto& archive) { archive(tagged("slot", slot)); }
};

/// Passes on the rows of its input, which is in a loop, as each round ends. They keep their positions.
struct Emit {
  static constexpr std::string_view stored_as = "emit";
  void serialize(auto& /*archive*/) {}
};

/// Its rows are all on shard 0. Emits the number of each block of `size` rows, how many it has, and an array of each
/// column. A row's position is its number.
struct Stack {
  static constexpr std::string_view stored_as = "stack";
  std::int64_t size = 1;
  void serialize(auto& archive) { archive(tagged("size", size)); }
};

/// Replaces the positions of rows that are all on one shard with a count.
struct Renumber {
  static constexpr std::string_view stored_as = "renumber";
  void serialize(auto& /*archive*/) {}
};

/// A `take` without keys that is the only consumer of its `origin`, an input or a range, and stops that source once it
/// has its rows.
struct Limit {
  static constexpr std::string_view stored_as = "limit";
  std::int64_t count = 0;
  void serialize(auto& archive) { archive(tagged("count", count)); }
};

/// A `number` without keys, or such a `take`, of rows that are distributed by blocks and stay where they are.
struct RunningCount {
  static constexpr std::string_view stored_as = "running_count";
  static constexpr unsigned block_bits = 25;  ///< If it `weighs`, a block is a row group.
  std::optional<std::int64_t> take{};
  /// In place of either, it gives each row the weight of the rows before it as a new position. Its rows may be
  /// gathered.
  bool weighs = false;
  void serialize(auto& archive) { archive(tagged("take", take), tagged("weighs", weighs)); }
};

}  // namespace cleave::plan
