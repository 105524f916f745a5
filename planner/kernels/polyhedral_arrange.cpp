#include <fmt/format.h>
#include <isl/schedule.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "planner/kernels/polyhedral_order.hpp"

namespace cleave::kernels::polyhedral {
namespace {

/// Less work than this does not repay waking another thread.
constexpr double work_for_threads = 200'000;
/// Arrays that fit in a core's own cache need no tiles.
constexpr double cache_bytes = 512 * 1024;

/// A loop that statements may share: it runs one index of each.
struct Axis {
  const graph::For* loop = nullptr;                ///< Gives the name, the direction and the extent.
  std::map<std::size_t, std::size_t> positions{};  ///< By statement.
};

struct Member {
  std::size_t statement = 0;
  isl::set domain;
  std::vector<std::size_t> axes;  ///< Those that no loop runs yet.
};

/// Instances that share the loops chosen so far.
struct Part {
  std::vector<Member> members;
  isl::union_map dependences;  ///< Those that these loops do not carry.
  std::size_t depth = 0;
  bool tiled = false;
  bool threaded = false;
  bool interleaved = false;  ///< It is a strip of recurrences, which advance side by side.
};

/// An axis as the next loop of a part.
struct Candidate {
  std::size_t axis = 0;
  bool legal = true;
  bool independent = false;
  double cost = 0;  ///< Of having it innermost.
};

struct Tile {
  std::string name;
  Row row;
  long size = 1;
  double count = 1;
};

isl::union_set instances(const std::vector<Member>& members) {
  isl::union_set all = isl::union_set::empty(members.front().domain.ctx());
  for (const Member& member : members) all = all.unite(member.domain);
  return all;
}

Part only(const Part& part, std::vector<Member> members) {
  const isl::union_set kept = instances(members);
  return {std::move(members), part.dependences.intersect_domain(kept).intersect_range(kept), part.depth, part.tiled,
          part.threaded};
}

/// Chooses loops from the outside in. A choice is legal if no remaining dependence runs backwards along it; the
/// outermost written loop always is, within a tile too, so there is always a way on.
class Arranger {
 public:
  Arranger(const graph::Graph& graph, const Nest& nest, const Intervals& intervals, const ScheduleOptions& options,
           bool ambitious)
      : graph_(graph), nest_(nest), intervals_(intervals), options_(options), ambitious_(ambitious) {}

  Arrangement run() && {
    Part all{{}, nest_.dependences};
    for (std::size_t number = 0; number < nest_.statements.size(); ++number) {
      const Statement& statement = nest_.statements[number];
      Member member{number, statement.domain, {}};
      for (const graph::For* loop : statement.loops) {
        const std::size_t axis = std::ranges::find(axes_, loop, &Axis::loop) - axes_.begin();
        if (axis == axes_.size()) axes_.push_back({loop});
        axes_[axis].positions[number] = member.axes.size();
        member.axes.push_back(axis);
      }
      all.members.push_back(std::move(member));
    }
    const isl::schedule schedule = sequence(all);
    return {schedule, std::move(levels_)};
  }

 private:
  [[nodiscard]] const Statement& statement(const Member& member) const { return nest_.statements[member.statement]; }
  [[nodiscard]] const std::string& name(std::size_t axis) const {
    return graph_[axes_[axis].loop->index.variable].name;
  }
  [[nodiscard]] double extent(std::size_t axis) const { return intervals_[axes_[axis].loop->index.variable].size(); }

  [[nodiscard]] Row row(const Part& part, std::size_t axis) const {
    Row result;
    for (const Member& member : part.members) {
      const isl::aff index = coordinate(member.domain, axes_[axis].positions.at(member.statement));
      result.emplace(member.statement, axes_[axis].loop->index.reverse ? index.neg() : index);
    }
    return result;
  }

  [[nodiscard]] double work(const Part& part) const {
    double total = 0;
    for (const Member& member : part.members) {
      double each = statement(member).work;
      for (const std::size_t axis : member.axes) each *= extent(axis);
      total += each;
    }
    return total;
  }

  [[nodiscard]] double bytes(const Part& part) const {
    graph::VariableSet arrays;
    for (const Member& member : part.members) {
      for (const Access& access : statement(member).accesses) arrays.insert(access.array);
    }
    double total = 0;
    for (const graph::VariableId array : arrays) total += static_cast<double>(graph_[array].type.bytes());
    return total;
  }

  /// The accesses, or only the writes, that have this stride along the axis.
  [[nodiscard]] int count(const Part& part, std::size_t axis, Stride stride, bool only_writes = false) const {
    int found = 0;
    for (const Member& member : part.members) {
      const Statement& steps = statement(member);
      // A shallower statement runs too seldom to matter.
      if (steps.loops.size() < statement(deepest(part)).loops.size()) continue;
      const graph::VariableId index = steps.loops[axes_[axis].positions.at(member.statement)]->index.variable;
      for (const Access& access : steps.accesses) {
        if (access.subscripts.empty() || (only_writes && !access.writes)) continue;
        if (stride_of(access, index) == stride) ++found;
      }
    }
    return found;
  }

  [[nodiscard]] const Member& deepest(const Part& part) const {
    return *std::ranges::max_element(part.members, {}, [&](const Member& one) { return statement(one).loops.size(); });
  }

  [[nodiscard]] bool stay_together(const Member& a, const Member& b) const {
    if (a.axes.empty() || b.axes.empty()) return false;
    if (!options_.reorder) return a.axes.front() == b.axes.front();
    const std::vector<const graph::For*>& written = statement(a).loops;
    const auto is_loop = [](const graph::Step& step) { return std::holds_alternative<graph::For>(step.action); };
    return written == statement(b).loops && std::ranges::none_of(written.back()->body, is_loop) &&
           !accumulates(statement(a)) && !accumulates(statement(b));
  }

  /// Distributes the loops over the statements, as far as the dependences allow.
  isl::schedule sequence(const Part& part) {
    const std::vector<Member>& members = part.members;
    if (members.size() == 1) return component(part);
    std::vector reaches(members.size(), std::vector<bool>(members.size()));
    const auto place_of = [&](const isl::id& id) {
      return std::ranges::find(members, number_in(id), &Member::statement) - members.begin();
    };
    part.dependences.foreach_map([&](const isl::map& pairs) {
      if (!pairs.is_empty()) reaches[place_of(pairs.domain_tuple_id())][place_of(pairs.range_tuple_id())] = true;
    });
    for (std::size_t from = 0; from < members.size(); ++from) {
      for (std::size_t to = 0; to < members.size(); ++to) {
        if (stay_together(members[from], members[to])) reaches[from][to] = true;
      }
    }
    const std::vector<std::vector<std::size_t>> components = ordered_components(std::move(reaches));
    if (components.size() == 1) return component(part);
    isl::schedule all;
    for (const std::vector<std::size_t>& places : components) {
      std::vector<Member> chosen;
      chosen.reserve(places.size());
      for (const std::size_t place : places) chosen.push_back(members[place]);
      all = followed_by(all, component(only(part, std::move(chosen))));
    }
    return all;
  }

  /// The axes that all members share, the best one for an outer loop first.
  [[nodiscard]] std::vector<Candidate> candidates(const Part& part) const {
    constexpr double long_stride = 8;
    constexpr double recurrence = 4;
    constexpr double shorter_than_a_vector = 4;
    std::vector<Candidate> found;
    for (const std::size_t axis : part.members.front().axes) {
      const auto has_it = [&](const Member& member) { return std::ranges::count(member.axes, axis) != 0; };
      if (!std::ranges::all_of(part.members, has_it)) continue;
      const Row along = row(part, axis);
      Candidate next{axis, !goes_back(part.dependences, along)};
      next.independent = next.legal && !goes_forward(part.dependences, along);
      next.cost = count(part, axis, Stride::Unit) + long_stride * count(part, axis, Stride::Long) +
                  (next.independent ? 0 : recurrence) + (extent(axis) < shorter_than_a_vector ? 4 * long_stride : 0);
      // A loop that moves through nothing only repeats its body, and gains nothing by going inwards.
      if (next.cost == recurrence && found.empty()) next.cost = HUGE_VAL;
      const auto is_better_inside = [&](const Candidate& other) { return options_.reorder && other.cost < next.cost; };
      found.insert(std::ranges::find_if(found, is_better_inside), next);
    }
    return found;
  }

  isl::schedule component(const Part& part) {
    if (part.members.size() == 1 && part.members[0].axes.empty()) {
      return isl::schedule::from_domain(part.members[0].domain);
    }
    const std::vector<Candidate> order = candidates(part);
    const auto next = std::ranges::find_if(order, &Candidate::legal);
    // Only axes that isl chose can leave a cycle with no loop to carry it.
    if (next == order.end()) throw isl::exception("no loop order respects the dependences");
    const bool perfect = std::ranges::all_of(part.members, [&](const Member& member) {
      return member.axes.size() == order.size() && statement(member).loops == statement(part.members[0]).loops;
    });
    const bool may_tile = options_.tile && !part.tiled && bytes(part) > cache_bytes;
    if (perfect && order.size() == 2 && options_.reorder) {
      if (const std::optional<isl::schedule> overlapped = overlap_recurrences(part, order, may_tile))
        return *overlapped;
    }
    if (perfect && std::ranges::all_of(order, &Candidate::legal)) {
      const std::vector<Tile> tiles = may_tile ? cache_tiles(part, order) : std::vector<Tile>{};
      if (!tiles.empty()) return tile(part, tiles, order.size() >= 3 && part.members.size() == 1);
      return loops(part, order, levels_.size(), "");
    }
    if (may_tile && ambitious_ && options_.reorder && part.depth == 0) {
      if (const std::optional<isl::schedule> tiled = tile_imperfect(part)) return *tiled;
      if (const std::vector<Tile> tiles = table_tiles(part, order); !tiles.empty()) return tile(part, tiles, false);
    }
    std::string note;
    if (options_.reorder && next != order.begin()) {
      note = fmt::format("`{}` stays outside `{}`: swapping them would change the order in which {} is updated",
                         name(next->axis), name(order.front().axis), carried_by(part, row(part, next->axis)));
    }
    return loops(part, {&*next, 1}, std::nullopt, note);
  }

  /// Where each turn of the inner of two loops waits for a long calculation in the one before, makes neighbouring turns
  /// independent: by taking a few rows side by side or, within a tile, by walking its diagonals.
  std::optional<isl::schedule> overlap_recurrences(Part part, const std::vector<Candidate>& order, bool may_tile) {
    constexpr double long_calculation = 10;
    if (part.interleaved) return loops(part, std::vector{order[1], order[0]}, levels_.size(), "");
    if (order[1].independent || statement(part.members[0]).work < long_calculation) return std::nullopt;
    if (count(part, order[1].axis, Stride::None, true) > 0) return std::nullopt;
    if (may_tile && order[0].independent && order[1].legal) {
      std::vector<Tile> strips;
      add_tile(strips, part, order[0].axis, 8);
      part.interleaved = true;
      if (!strips.empty()) return tile(part, strips, false);
    }
    if (!part.tiled || order[0].independent || part.members.size() > 1) return std::nullopt;
    const Row down = row(part, order[0].axis);
    Row diagonal = row(part, order[1].axis);
    for (int slope = 1; slope <= 2; ++slope) {
      diagonal.begin()->second = diagonal.begin()->second.add(down.begin()->second);
      if (goes_back(part.dependences, diagonal) || !part.dependences.eq_at(united(diagonal)).is_empty()) continue;
      Level level{"diagonal", {}, std::nullopt, part.depth};
      level.marks.tile = true;
      Part inner = inside(part, diagonal, level);
      std::erase(inner.members[0].axes, order[1].axis);
      const std::size_t number = add(std::move(level));
      return around(component(inner), diagonal, number);
    }
    return std::nullopt;
  }

  /// Names a variable that a source of a dependence along the row writes.
  [[nodiscard]] std::string carried_by(const Part& part, const Row& along) const {
    const isl::union_map carried = part.dependences.subtract(part.dependences.eq_at(united(along)));
    for (const Member& member : part.members) {
      if (carried.intersect_domain(isl::union_set(member.domain)).is_empty()) continue;
      const std::vector<Access>& accesses = statement(member).accesses;
      const auto write = std::ranges::find_if(accesses, &Access::writes);
      if (write != accesses.end()) return fmt::format("`{}`", graph_[write->array].name);
    }
    return "an array";
  }

  isl::schedule loops(const Part& part, std::span<const Candidate> order, std::optional<std::size_t> band,
                      const std::string& note) {
    if (order.empty()) return sequence(part);
    const std::size_t axis = order.front().axis;
    const Row along = row(part, axis);
    Level level{name(axis), {}, band, part.depth};
    level.marks.index.reverse = axes_[axis].loop->index.reverse;
    level.marks.zeroing = axes_[axis].loop->zeroing;
    level.marks.independent = order.front().independent || !goes_forward(part.dependences, along);
    if (!level.marks.independent) {
      if (const std::optional<isl::schedule> pieces = split_at_pivot(part)) return *pieces;
    }
    level.marks.note = note;
    const bool wants_threads = !part.threaded && !part.tiled && extent(axis) > 1 && work(part) >= work_for_threads;
    level.marks.threaded = wants_threads && level.marks.independent;
    if (wants_threads && !level.marks.independent && note.empty()) {
      level.marks.note = fmt::format("`{}` is not threaded: its turns depend on each other through {}", name(axis),
                                     carried_by(part, along));
    }
    Part inner = inside(part, along, level);
    for (Member& member : inner.members) std::erase(member.axes, axis);
    const std::size_t number = add(std::move(level));
    return around(loops(inner, order.subspan(1), band, ""), along, number);
  }

  /// If an innermost loop's dependences all pass through one turn, as when it overwrites a value that every turn reads,
  /// the turns before and after that one are loops without any.
  std::optional<isl::schedule> split_at_pivot(const Part& part) {
    const Member& member = part.members[0];
    if (!ambitious_ || !options_.reorder || part.tiled || part.members.size() > 1 || member.axes.size() > 1) return {};
    const isl::set sources = part.dependences.domain().extract_set(member.domain.space());
    const isl::set sinks = part.dependences.range().extract_set(member.domain.space());
    const auto piece = [&](const isl::set& domain) {
      return only(part, {{member.statement, domain.coalesce(), member.axes}});
    };
    const Part pivot = piece(sources.intersect(sinks));
    if (pivot.members[0].domain.is_empty() || !pivot.dependences.is_empty()) return {};
    isl::schedule all;
    for (const Part& next : {piece(member.domain.subtract(sinks)), pivot, piece(sinks.subtract(sources))}) {
      all = followed_by(all, component(next));
    }
    return all;
  }

  std::size_t add(Level level) {
    levels_.push_back(std::move(level));
    return levels_.size() - 1;
  }

  static Part inside(Part part, const Row& along, const Level& level) {
    if (!level.marks.independent) part.dependences = part.dependences.eq_at(united(along));
    part.threaded = part.threaded || level.marks.threaded;
    ++part.depth;
    return part;
  }

  [[nodiscard]] isl::schedule around(const isl::schedule& body, const Row& along, std::size_t level) const {
    isl::schedule_node node = body.root().child(0).insert_partial_schedule(united(along));
    if (levels_[level].marks.tile) node = node.as<isl::schedule_node_band>().member_set_ast_loop_atomic(0);
    return node.insert_mark(isl::id(body.ctx(), fmt::format("L{}", level))).schedule();
  }

  void add_tile(std::vector<Tile>& tiles, const Part& part, std::size_t axis, long size) const {
    const double count = extent(axis) / static_cast<double>(size);
    if (count > 1.25) tiles.push_back({name(axis), row(part, axis), size, count});
  }

  /// The domain's bounding box, less the domain.
  [[nodiscard]] isl::set corners(const Member& member) const {
    isl::set box = isl::set::universe(member.domain.space());
    const std::vector<const graph::For*>& written = statement(member).loops;
    for (std::size_t at = 0; at < written.size(); ++at) {
      const Interval values = intervals_[written[at]->index.variable];
      const isl::aff index = coordinate(member.domain, at);
      const isl::aff zero = index.scale(0);
      box = box.intersect(index.ge_set(zero.add_constant(values.low)))
                .intersect(index.le_set(zero.add_constant(values.high)));
    }
    return box.intersect_params(nest_.context).subtract(member.domain);
  }

  /// For a perfect, permutable nest. None if it has no reuse to gain.
  [[nodiscard]] std::vector<Tile> cache_tiles(const Part& part, std::vector<Candidate> order) const {
    std::vector<Tile> tiles;
    if (order.size() < 2) return tiles;
    const std::size_t innermost = order.back().axis;
    const auto is_reused = [&](const Candidate& loop) { return count(part, loop.axis, Stride::None) > 0; };
    if (order.size() >= 3 && std::ranges::count_if(order, is_reused) >= 3) {
      for (const bool independent : {true, false}) {
        for (const Candidate& loop : order) {
          if (loop.independent != independent) continue;
          const bool is_sum = count(part, loop.axis, Stride::None, true) > 0;
          const bool is_row = count(part, loop.axis, Stride::Unit, true) > 0;
          const bool is_long = (is_sum || is_row) && !is_diagonal(statement(part.members[0]), *axes_[loop.axis].loop);
          const bool is_shared = tiles.empty() && independent && !part.threaded;
          const long longest = is_shared && extent(loop.axis) > 512 ? even_tile_size(extent(loop.axis), 256, 16) : 256;
          add_tile(tiles, part, loop.axis, is_long ? longest : 96);
        }
      }
      return tiles;
    }
    const auto across = std::ranges::find_if(order, [&](const Candidate& loop) {
      return loop.axis != innermost && count(part, loop.axis, Stride::Unit) > 0;
    });
    if (order.size() == 2 && across != order.end() && count(part, innermost, Stride::Long) > 0) {
      // A transpose: each cache line that the inner loop fetches is wanted again by the outer one.
      add_tile(tiles, part, across->axis, 32);
      add_tile(tiles, part, innermost, 64);
      if (!across->independent) std::ranges::reverse(tiles);
    } else if (order.size() == 2 && !order[0].independent && order[1].independent && !part.threaded &&
               work(part) >= 8 * work_for_threads && extent(innermost) >= 1024) {
      // Only the inner loop can be shared between threads, in strips.
      const double strips = 2 * std::ceil(extent(innermost) / 2048);
      add_tile(tiles, part, innermost, 8 * std::lround(std::ceil(extent(innermost) / strips / 8)));
    }
    return tiles;
  }

  /// For a table whose every cell depends on its row and its column, and walks down that column in a loop of its own.
  [[nodiscard]] std::vector<Tile> table_tiles(const Part& part, const std::vector<Candidate>& order) const {
    const auto is_recurrence = [](const Candidate& loop) { return loop.legal && !loop.independent; };
    const Member& walker = deepest(part);
    if (order.size() != 2 || walker.axes.size() != 3 || !std::ranges::all_of(order, is_recurrence)) return {};
    if (count(only(part, {walker}), walker.axes.back(), Stride::Long) == 0) return {};
    std::vector<Tile> tiles;
    for (const Candidate& loop : order) add_tile(tiles, part, loop.axis, 32);
    return tiles;
  }

  static Row tile_numbers(const Tile& tile) {
    Row numbers = tile.row;
    for (auto& [number, function] : numbers) function = function.scale_down(tile.size).floor();
    return numbers;
  }

  /// The tiles' rows are permutable. If the first has dependences, tiles run in wavefronts, each of which is parallel.
  isl::schedule tile(Part part, std::vector<Tile> tiles, bool set_apart) {
    const std::vector<Tile> grid = tiles;
    set_apart = set_apart && ambitious_ && part.depth == 0;
    double left = work(part);
    if (tiles.size() >= 2 && !part.threaded && left >= 100 * work_for_threads &&
        goes_forward(part.dependences, tile_numbers(tiles[0]))) {
      Row wave = tile_numbers(tiles[0]);
      for (const auto& [number, function] : tile_numbers(tiles[1])) wave.at(number) = wave.at(number).add(function);
      tiles[0] = {"wave", wave, 1, tiles[0].count + tiles[1].count};
    }
    std::vector<std::pair<Row, std::size_t>> chosen;
    for (const Tile& next : tiles) {
      Row starts = tile_numbers(next);
      for (auto& [number, function] : starts) function = function.scale(next.size);
      Level level{next.name, {}, std::nullopt, part.depth};
      level.marks.tile = true;
      level.marks.independent = !goes_forward(part.dependences, starts);
      level.marks.threaded = level.marks.independent && !part.threaded && left >= work_for_threads;
      left /= next.count;
      part = inside(part, starts, level);
      chosen.emplace_back(std::move(starts), add(std::move(level)));
    }
    part.tiled = true;
    isl::schedule body = set_apart ? rectangles_apart(part, grid) : sequence(part);
    for (auto next = chosen.rbegin(); next != chosen.rend(); ++next) body = around(body, next->first, next->second);
    return body;
  }

  /// Gives loops of their own to the tiles that one deep statement fills alone: they have simple bounds and few
  /// dependences, and so can be blocked for registers.
  isl::schedule rectangles_apart(const Part& part, const std::vector<Tile>& grid) {
    isl::multi_union_pw_aff numbers = united(tile_numbers(grid[0]));
    for (std::size_t at = 1; at < grid.size(); ++at)
      numbers = numbers.flat_range_product(united(tile_numbers(grid[at])));
    const isl::union_map tile_of = isl::union_map::from(numbers);
    isl::schedule all;
    std::vector<Member> rest;
    for (Member member : part.members) {
      if (statement(member).loops.size() == statement(deepest(part)).loops.size()) {
        const isl::union_set own(member.domain);
        const isl::union_set spoilt = instances(part.members).subtract(own).unite(corners(member)).apply(tile_of);
        const isl::set ragged =
            spoilt.coalesce().apply(tile_of.reverse()).intersect(own).extract_set(member.domain.space()).coalesce();
        const isl::set full = own.apply(tile_of)
                                  .subtract(spoilt)
                                  .coalesce()
                                  .apply(tile_of.reverse())
                                  .intersect(own)
                                  .extract_set(member.domain.space())
                                  .coalesce();
        if (!full.is_empty() && !ragged.is_empty()) {
          all = followed_by(all, sequence(only(part, {{member.statement, full, member.axes}})));
          member.domain = ragged;
        }
      }
      rest.push_back(std::move(member));
    }
    return followed_by(all, sequence(only(part, std::move(rest))));
  }

  /// isl's outermost band for the part, if it is as deep as the deepest statement.
  [[nodiscard]] std::vector<Row> permutable_rows(const Part& part) const {
    const isl::schedule_node top = isl::schedule_constraints::on_domain(instances(part.members))
                                       .set_validity(part.dependences)
                                       .compute_schedule()
                                       .root()
                                       .child(0);
    if (!top.isa<isl::schedule_node_band>()) return {};
    const isl::multi_union_pw_aff band = top.as<isl::schedule_node_band>().partial_schedule();
    if (band.size() != deepest(part).axes.size()) return {};
    std::vector<Row> rows(band.size());
    for (std::size_t at = 0; at < rows.size(); ++at) {
      for (const Member& member : part.members) {
        const isl::union_pw_aff own = band.at(static_cast<int>(at)).intersect_domain(isl::union_set(member.domain));
        const isl::pw_multi_aff function = isl::union_pw_multi_aff(own).as_pw_multi_aff();
        function.foreach_piece(
            [&](const isl::set&, const isl::multi_aff& piece) { rows[at].emplace(member.statement, piece.at(0)); });
      }
      if (rows[at].size() != part.members.size() || goes_back(part.dependences, rows[at])) return {};
    }
    return rows;
  }

  /// Makes the rows the members' axes, if each is just one index of every statement, and they leave none out.
  bool adopt(Part& part, const std::vector<Row>& rows) {
    std::vector<Axis> adopted(rows.size());
    for (const Member& member : part.members) {
      std::set<std::size_t> covered;
      for (std::size_t at = 0; at < rows.size(); ++at) {
        std::size_t position = 0;
        const isl::aff& function = rows[at].at(member.statement);
        while (position < member.axes.size() &&
               isl_aff_plain_is_equal(function.get(), coordinate(member.domain, position).get()) != isl_bool_true) {
          ++position;
        }
        if (position == member.axes.size() || statement(member).loops[position]->index.reverse) return false;
        covered.insert(position);
        adopted[at].positions[member.statement] = position;
        if (&member == &deepest(part)) adopted[at].loop = statement(member).loops[position];
      }
      if (covered.size() != member.axes.size()) return false;
    }
    for (Member& member : part.members) {
      member.axes.resize(rows.size());
      std::iota(member.axes.begin(), member.axes.end(), axes_.size());
    }
    axes_.insert(axes_.end(), adopted.begin(), adopted.end());
    return true;
  }

  /// Tiles a factorisation, or a stencil across its time steps, along directions that isl finds.
  std::optional<isl::schedule> tile_imperfect(Part part) {
    const std::vector<std::size_t> written = deepest(part).axes;
    const bool is_product = std::ranges::any_of(part.members, [&](const Member& member) {
      return accumulates(statement(member)) && statement(member).steps.size() == 1;
    });
    const bool repeats = count(part, written[0], Stride::Unit, true) + count(part, written[0], Stride::Long, true) == 0;
    // Sweeps in both directions cannot be skewed, and isl takes long to find that out.
    const bool sweeps_back = std::ranges::any_of(axes_, [](const Axis& axis) { return axis.loop->index.reverse; });
    const bool is_stencil = repeats && !is_product && !sweeps_back && extent(written[0]) >= 4;
    if (written.size() < 2 || written.size() > 3 || (!is_product && !is_stencil)) return std::nullopt;
    const std::vector<Row> rows = permutable_rows(part);
    if (rows.empty()) return std::nullopt;
    std::vector<Tile> tiles;
    if (is_product) {
      if (!adopt(part, rows)) return std::nullopt;
      // The sum's tiles go innermost, so that one thread finishes a tile of the result while it is in that core's
      // cache.
      std::vector<Candidate> order = candidates(part);
      const auto is_sum = [&](const Candidate& loop) { return count(part, loop.axis, Stride::None, true) > 0; };
      const auto sum = std::ranges::find_if(order, is_sum);
      if (order.size() == 3 && sum != order.end()) std::rotate(sum, sum + 1, order.end());
      for (const Candidate& loop : order) add_tile(tiles, part, loop.axis, 96);
      if (tiles.empty()) return std::nullopt;
      return tile(part, tiles, true);
    }
    // Each row belongs to the innermost index that it moves. Rows of a tile are long, so that they vectorise.
    std::vector<long> sizes = written.size() == 2 ? std::vector<long>{64, 2048} : std::vector<long>{16, 32, 512};
    sizes[0] = even_tile_size(extent(written[0]), sizes[0], 1);
    tiles.resize(rows.size());
    for (const Row& along : rows) {
      const isl::aff& function = along.at(deepest(part).statement);
      std::size_t at = written.size() - 1;
      while (at > 0 && isl_aff_involves_dims(function.get(), isl_dim_in, at, 1) == isl_bool_false) --at;
      if (!tiles[at].row.empty()) return std::nullopt;
      tiles[at] = {name(written[at]), along, sizes[at],
                   std::ceil(extent(written[at]) / static_cast<double>(sizes[at]))};
    }
    return tile(part, tiles, false);
  }

  const graph::Graph& graph_;
  const Nest& nest_;
  const Intervals& intervals_;
  const ScheduleOptions& options_;
  bool ambitious_;
  std::vector<Axis> axes_;
  std::vector<Level> levels_;
};

}  // namespace

Arrangement arrange(const graph::Graph& graph, const Nest& nest, const Intervals& intervals,
                    const ScheduleOptions& options, bool ambitious) {
  return Arranger(graph, nest, intervals, options, ambitious).run();
}

}  // namespace cleave::kernels::polyhedral
