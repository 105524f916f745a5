#include "planner/codegen/tile_loops.hpp"

#include <utility>

#include "planner/codegen/expression.hpp"
#include "planner/codegen/microkernel.hpp"
#include "planner/codegen/remarks/marks.hpp"
#include "planner/codegen/turn_order.hpp"
#include "planner/codegen/vectors.hpp"

namespace cleave::codegen {
namespace {

using ir::Expr;

/// Writes a band tile by tile. The depths at which all of a tile takes part run in registers, with a ragged tile
/// padded if it can be; what is left at the edges of the domain runs as the written loops, clipped to the tile.
class TileLoopWriter {
 public:
  TileLoopWriter(Body& body, const Band& band, const RegisterTiling& tiling, const PackingBuffers& buffers,
                 const StepWriter& write_steps)
      : cursor_{body, band, tiling},
        packer_(cursor_, buffers),
        body_(body),
        band_(band),
        tiling_(tiling),
        write_steps_(write_steps) {}

  void write() {
    find_bounding_box();
    Microkernel microkernel(cursor_, packer_);
    const int panel_loops = tiling_.lanes ? packer_.open_panels() : 0;
    cursor_.open_tiles(tiling_.rows, tiling_.height);
    cursor_.top = cursor_.box[tiling_.rows].begin;
    write_tile(microkernel);
    for (int loop = 0; loop <= panel_loops; ++loop) body_.close();
  }

 private:
  /// Sets the box to one that holds the whole domain, and keeps the bounds that cut its corners off.
  void find_bounding_box() {
    const ir::Index& outermost = band_.loops[0]->index;
    cursor_.box[0] = {evaluate_bound(body_, outermost.begin).code, evaluate_bound(body_, outermost.end).code};
    for (std::size_t loop = 1; loop < band_.loops.size(); ++loop) {
      cursor_.box[loop] = cursor_.copy_of({integer(INT64_MIN).code, integer(INT64_MAX).code});
      BandAffine index;
      index.slopes[loop] = 1;
      const auto slants = [](const BandAffine& piece) { return piece.slopes != BandAffine{}.slopes; };
      const bool outer = std::exchange(body_.in_proof, true);
      for (const BandAffine& piece : band_.begins[loop]) {
        cursor_.raise(cursor_.box[loop].begin, cursor_.extreme(piece, cursor_.box, true));
        if (slants(piece)) cursor_.cuts.push_back(index.plus(piece, -1));
      }
      for (const BandAffine& piece : band_.ends[loop]) {
        cursor_.lower(cursor_.box[loop].end, cursor_.extreme(piece, cursor_.box, false));
        if (slants(piece)) cursor_.cuts.push_back(piece.plus(index, -1).plus({.constant = -1}));
      }
      body_.in_proof = outer;
    }
  }

  /// A condition under which the tile may be computed at these depths, even where it lies outside the domain.
  std::string can_overrun(const IndexRange& depth) {
    if (!band_.is_harmless_outside()) return "0";
    const IndexBox box = cursor_.with_depth(depth);
    std::string condition = "1";
    for (const Expr& element : band_.elements()) {
      const auto extents = kernels::extents_of(body_.graph[element->operands[0]->variables[0]]);
      const std::vector<BandAffine> forms = band_.subscripts(element).value_or(std::vector<BandAffine>());
      for (std::size_t axis = 0; axis < forms.size(); ++axis) {
        condition += fmt::format(" && {} >= {} && {} < {}", cursor_.extreme(forms[axis], box, true),
                                 extents[axis].begin, cursor_.extreme(forms[axis], box, false), extents[axis].end);
      }
    }
    return condition;
  }

  void write_tile(Microkernel& microkernel) {
    const bool outer = std::exchange(body_.in_proof, true);
    // The depths at which some of the tile is in the domain, and those at which all of it is.
    const IndexRange some = cursor_.copy_of(cursor_.box[tiling_.depth]);
    const IndexRange all = cursor_.copy_of(some);
    const std::string is_tall = cursor_.has_size(tiling_.rows, tiling_.height);
    const std::string is_filled = tiling_.lanes ? cursor_.has_size(cursor_.lanes(), tiling_.width()) : is_tall;
    std::string is_uncut = "1";
    for (BandAffine cut : cursor_.cuts) {
      const std::int64_t slope = std::exchange(cut.slopes[tiling_.depth], 0);
      const std::string least = cursor_.extreme(cut, cursor_.box, true);
      const std::string most = cursor_.extreme(cut, cursor_.box, false);
      if (slope > 0) {
        cursor_.raise(all.begin, "-" + least);
        cursor_.raise(some.begin, "-" + most);
      } else if (slope < 0) {
        cursor_.lower(all.end, least + " + 1");
        cursor_.lower(some.end, most + " + 1");
      } else {
        body_.line("if ({} < 0) continue;", most);
        is_uncut += fmt::format(" && {} >= 0", least);
      }
    }
    const std::string is_regular = fmt::format("({} && {})", is_filled, is_uncut);
    std::string whole = is_regular;
    if (tiling_.pads) whole = is_uncut == "1" ? is_uncut : fmt::format("({} || {})", is_uncut, can_overrun(all));
    for (const Expr& element : tiling_.held) {
      for (const Expr& alias : band_.aliases(element))
        whole += " && " + cursor_.apart(element, alias, cursor_.with_depth(all));
    }
    body_.line("if (!({0} < {1} && {2})) {0} = {1} = {3};", all.begin, all.end, whole, some.end);

    // The edge before the full part and the edge after it share their code.
    const IndexRange edge = cursor_.copy_of({some.begin, all.begin});
    body_.open("for (;; {0} = {1} = {2})", all.begin, all.end, some.end);
    body_.open("if ({} < {})", edge.begin, edge.end);
    write_clipped(0, cursor_.with_depth(edge));
    packer_.drop_stale_panels();
    body_.close();
    body_.line("if ({} >= {}) break;", all.begin, all.end);
    packer_.fill(all);
    microkernel.write(all, is_regular);
    packer_.drop_stale_panels();
    body_.line("{} = {}, {} = {};", edge.begin, all.end, edge.end, some.end);
    body_.close();
    body_.in_proof = outer;
  }

  void write_clipped(std::size_t loop, const IndexBox& box) {
    const ir::For& written = *band_.loops[loop];
    const IndexRange range = cursor_.copy_of(box[loop]);
    if (loop > 0) {
      cursor_.raise(range.begin, evaluate(body_, written.index.begin).code);
      cursor_.lower(range.end, evaluate(body_, written.index.end).code);
    }
    if (is_vector_loop(body_.graph, written)) body_.line("#pragma GCC ivdep");
    body_.open_loop(written.index.variable, {range.begin}, {range.end});
    keep_turns_in_order(body_, written);
    loop + 1 < band_.loops.size() ? write_clipped(loop + 1, box) : write_steps_(written.body);
    body_.close();
  }

  TileCursor cursor_;
  OperandPacker packer_;
  Body& body_;
  const Band& band_;
  const RegisterTiling& tiling_;
  const StepWriter& write_steps_;
};

}  // namespace

void write_register_tiles(Body& body, const Band& band, const RegisterTiling& narrow, const StepWriter& write_steps) {
  const RegisterTiling wide = choose_register_tiling(band, Registers::Wide).value_or(narrow);
  const bool differ = wide.vector_lanes != narrow.vector_lanes;
  const std::size_t top = body.scratch_top;
  body.open("");
  if (narrow.lanes) body.line("{}", vectors_mark_of(band.loops[*narrow.lanes]->index.variable));
  const PackingBuffers buffers = reserve_packing_buffers(body, band, wide);
  if (differ) {
    body.line("#ifdef __AVX512F__");
    TileLoopWriter(body, band, wide, buffers, write_steps).write();
    body.line("#else");
  }
  TileLoopWriter(body, band, narrow, buffers, write_steps).write();
  if (differ) body.line("#endif");
  body.close();
  body.scratch_top = top;
}

}  // namespace cleave::codegen
