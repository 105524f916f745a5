#include "runtime/checkpoint/upgrade/watermarks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <variant>

#include "runtime/columns/value_text.hpp"
#include "runtime/worker/reading/lateness.hpp"
#include "runtime/worker/watermark_paths.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

using worker::WatermarkPaths;

std::int64_t watermark_of(const ir::Input& input, const InputMark& mark) {
  return worker::watermark_after(mark.newest, mark.stamped ? 0 : input.watermark.value().allowance);
}

/// Calls `visit` with each Read stage whose watermark something waits for, and the number of its input.
void each_watermarked_read(const plan::Plan& plan, const auto& visit) {
  for (plan::StageId id = 0; id < plan.stages.size(); ++id) {
    const auto* const read = std::get_if<plan::Read>(&plan.stages[id].action);
    if (read != nullptr && !plan.stages[id].watermarks.empty()) visit(id, read->input);
  }
}

std::optional<WatermarkPaths::Place> releasing_place(const WatermarkPaths& paths, PlacedStage at, std::size_t port) {
  const std::optional<std::size_t> column = at.stage().inputs[port].released_by;
  return column ? std::optional(paths.place_of(at.id, port, *column)) : std::nullopt;
}

}  // namespace

Watermarks::Watermarks(const plan::Plan& before, Marks old, const plan::Plan& after, Marks fresh)
    : before_(before), old_(std::move(old)), after_(after), fresh_(std::move(fresh)) {}

std::optional<std::int64_t> Watermarks::passed(const StagePair& pair, std::size_t port) const {
  if (port >= pair.before.stage().inputs.size()) return {};
  const std::optional<std::size_t> column = pair.before.stage().inputs[port].released_by;
  if (!column) return {};
  if (const std::optional<std::size_t> now = pair.after.stage().inputs[port].released_by) {
    const ir::Field old = pair.before.fields(port).at(*column);
    const ir::Field fresh = pair.after.fields(port).at(*now);
    if (old.name != fresh.name || old.type != fresh.type) return {};
  }
  WatermarkPaths paths(before_);
  const WatermarkPaths::Place place = paths.place_of(pair.before.id, port, *column);
  std::optional<std::int64_t> least;
  each_watermarked_read(before_, [&](plan::StageId read, std::size_t input) {
    const std::optional<InputMark>& mark = old_[input];
    if (!mark) return;
    const bool has_begun = mark->newest != worker::earliest_time;
    const auto value = paths.follow(read, has_begun ? watermark_of(before_.inputs[input], *mark) : 0, place);
    if (value) least = has_begun ? std::min(least.value_or(*value), *value) : worker::earliest_time;
  });
  return least == worker::earliest_time ? std::nullopt : least;
}

void Watermarks::check(const StagePair& pair) const {
  WatermarkPaths paths(after_);
  for (std::size_t port = 0; port < pair.after.stage().inputs.size(); ++port) {
    const std::optional<std::int64_t> wanted = passed(pair, port);
    if (!wanted) continue;
    const auto place = releasing_place(paths, pair.after, port);
    if (!place) throw Misfit("a watermark released its rows, and now none does");
    each_watermarked_read(after_, [&](plan::StageId read, std::size_t input) {
      const std::optional<InputMark>& mark = fresh_[input];
      if (!mark || mark->newest == worker::earliest_time) return;
      const auto value = paths.follow(read, watermark_of(after_.inputs[input], *mark), *place);
      if (value && *value < *wanted) {
        throw Misfit(fmt::format("input `{}` would now bring it times that it has passed", after_.inputs[input].name));
      }
    });
  }
}

std::optional<std::int64_t> Watermarks::first_watermark(std::size_t input, const std::vector<StagePair>& pairs) const {
  constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  const ir::Input& declared = after_.inputs[input];
  WatermarkPaths paths(after_);
  std::optional<std::int64_t> first;
  each_watermarked_read(after_, [&](plan::StageId read, std::size_t of) {
    if (of != input) return;
    const ir::Watermark& watermark = declared.watermark.value();
    WatermarkPaths::Bounds bounds;
    if (ir::is_integer(declared.fields[watermark.field].type.scalar)) bounds = {-highest / 2, highest / 2};
    for (const StagePair& pair : pairs) {
      for (std::size_t port = 0; port < pair.after.stage().inputs.size(); ++port) {
        const auto place = releasing_place(paths, pair.after, port);
        const std::optional<std::int64_t> wanted = passed(pair, port);
        if (place && wanted) first = std::max(first, paths.least_that_meets(read, *place, *wanted, bounds));
      }
    }
  });
  return first;
}

std::string describe_standstill(const ir::Input& input, const InputMark& mark) {
  const ir::Scalar scalar = input.fields[input.watermark.value().field].type.scalar;
  const std::int64_t watermark = watermark_of(input, mark);
  std::string text;
  columns::format_scalar(text, ir::is_integer(scalar) ? ir::Scalar::I64 : scalar, &watermark);
  return fmt::format(
      "the watermark of input `{}` stands at {} until its rows have caught up, since the job has come so far; an "
      "earlier row is late whatever the allowance, and needs `late=skip`",
      input.name, text);
}

}  // namespace cleave::checkpoint::upgrade
