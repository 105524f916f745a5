#include "tests/jobs/random_programs.hpp"

#include <algorithm>
#include <utility>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

RandomProgram Generator::generate(bool with_loop) && {
  if (random_.one_in(2)) declare_locations();
  if (random_.one_in(5)) declare_table();
  for (int count = random_.between(1, 2); count > 0; --count) declare_source();
  program_.has_loop = with_loop;
  if (with_loop) declare_loop_and_outputs();
  const int pipelines = with_loop ? random_.between(0, 1) : random_.between(1, 3);
  for (int made = 1; made <= pipelines; ++made) declare_pipeline(made == pipelines || random_.one_in(2));
  program_.text = expressions_.definitions(program_.text) + program_.text;
  return std::move(program_);
}

// Items.

void Generator::declare_locations() {
  for (const Location& location : {Location{"hub"}, Location{"ring", 3}, Location{"team", random_.below(2) + 1}}) {
    program_.text += location.is_cluster() ? fmt::format("cluster {}[{}]\n", location.name, location.members)
                                           : fmt::format("process {}\n", location.name);
    locations_.push_back(location);
  }
}

void Generator::declare_source() {
  const std::size_t rows = random_.pick({0, 1, 5, 30, 30, 60, 60, 100, 100, 100, 200, 200, 200, 300, 300, 5000});
  program_.largest_input = std::max(program_.largest_input, rows);
  Stream stream{.text = fresh("s"), .max_rows = rows, .has_own_order = true};
  if (random_.one_in(8)) {
    stream.columns = {{fresh("c"), {I64}}};
    stream.location = random_.pick(locations_);
    stream.max_rows *= std::max<std::size_t>(stream.location.members, 1);
    program_.text += fmt::format("let {} = range {} in -3..{} at {}\n", stream.text, stream.columns[0].name,
                                 static_cast<int>(rows) - 3, stream.location.name);
  } else {
    Words fields;
    std::optional<int> allowance;
    std::string watermark;
    if (random_.one_in(2)) {
      allowance = random_.pick({0, 2, 5, 60});
      stream.columns.push_back({fresh(watermarked), {Time}});
      fields.push_back(stream.columns[0].name + ": time");
      watermark = fmt::format(" watermark {} - {}s", stream.columns[0].name, *allowance);
    }
    stream.location = any_process();
    for (int count = random_.between(2, 6); count > 0; --count) {
      const Field& field = stream.columns.emplace_back(Field{fresh("c"), random_type(random_)});
      fields.push_back(field.name + ": " + ir::to_string(field.type));
    }
    program_.text +=
        fmt::format("input {} {{ {} }} at {}{}\n", stream.text, list(fields), stream.location.name, watermark);
    program_.inputs.push_back(random_input(random_, temper_, stream.text, stream.columns, rows, allowance));
  }
  streams_.push_back(stream);
}

void Generator::declare_table() {
  Stream stream{.location = random_.pick(locations_), .has_own_order = true};
  for (int count = random_.between(1, 3); count > 0; --count)
    stream.columns.push_back({fresh("c"), random_type(random_)});
  Words rows(random_.pick({1, 3, 7, 30}));
  for (std::string& row : rows) {
    Words cells;
    for (const Field& column : stream.columns) {
      const bool is_null = column.type.optional && &row != rows.data() && random_.one_in(4);
      cells.push_back(column.name + " = " + (is_null ? "null" : expressions_.row(column.type, {}, 0)));
    }
    row = fmt::format("{{ {} }}", list(&row == rows.data() ? cells : random_.shuffled(cells)));
  }
  stream.text = fmt::format("table [{}] at {}", list(rows), stream.location.name);
  stream.max_rows = rows.size() * std::max<std::size_t>(stream.location.members, 1);
  declare(stream, false);
}

void Generator::declare_pipeline(bool is_output) {
  Stream stream = random_.one_in(3) ? random_.pick(streams_) : streams_.back();
  const int operators = random_.between(1, 4);
  random_.one_in(6) ? extend_by_name(stream, operators) : extend(stream, operators);
  declare(stream, is_output);
}

void Generator::extend(Stream& stream, int operators) {
  using Operator = void (Generator::*)(Stream&);
  for (int count = operators; count > 0; --count) {
    auto apply = random_.pick<Operator>(
        {&Generator::where,   &Generator::select,  &Generator::set,      &Generator::set,
         &Generator::drop,    &Generator::number,  &Generator::explode,  &Generator::scan,
         &Generator::scan,    &Generator::group,   &Generator::group,    &Generator::group,
         &Generator::join,    &Generator::join,    &Generator::lookup,   &Generator::lookup,
         &Generator::without, &Generator::unite,   &Generator::distinct, &Generator::sort,
         &Generator::take,    &Generator::stack,   &Generator::quorum,   &Generator::halo,
         &Generator::window,  &Generator::rolling, &Generator::rename,   &Generator::lookup_as_of,
         &Generator::number,  &Generator::without});
    if (apply == &Generator::scan && random_.one_in(2)) apply = &Generator::scan_until;
    if (is_watermarked(stream.columns[0]) && random_.one_in(3)) {
      apply = random_.pick<Operator>(
          {&Generator::window, &Generator::window, &Generator::sort_by_time, &Generator::scan_until});
    }
    if (!counters_.empty() && random_.one_in(2)) {
      apply = random_.pick<Operator>({&Generator::join, &Generator::lookup, &Generator::lookup, &Generator::without});
    }
    if (random_.one_in(is_watermarked(stream.columns[0]) ? 8 : 20)) apply = &Generator::match_interval;
    if (locations_.size() > 1 && random_.one_in(2)) random_.one_in(4) ? relay(stream) : send(stream);
    while (stream.columns.size() > column_limit) drop(stream);
    (this->*apply)(stream);
    if (counters_.empty() && random_.one_in(3)) invite_rewrite(stream);
    if (random_.one_in(15)) assertion(stream);
  }
}

void Generator::extend_by_name(Stream& stream, int operators) {
  const std::string name = fresh("steps");
  const std::string before = std::exchange(stream.text, "");
  stream.columns.push_back({fresh("c"), {I64}});
  stream.pipe(fmt::format("set {{ {} = argument }}", stream.columns.back().name));
  extend(stream, operators);
  program_.text += fmt::format("pipeline {}(argument: i64) ={}\n", name, std::exchange(stream.text, before));
  stream.pipe(name + "(LIMIT + 1)");
}

void Generator::declare(Stream stream, bool is_output) {
  if (is_output && stream.location.is_cluster()) send_to(stream, any_process());
  const std::string name = fresh("s");
  program_.text += fmt::format("{} {} = {}\n", is_output ? "output" : "let", name, std::exchange(stream.text, name));
  streams_.push_back(stream);
}

// Loops.

void Generator::declare_loop_and_outputs() {
  if (random_.one_in(3)) declare_pipeline(random_.one_in(3));
  for (Stream& result : declare_loop()) {
    // Only what a loop emits is ordered.
    if (result.ordered) extend(result, random_.between(0, 2));
    declare(result, true);
  }
}

std::vector<Stream> Generator::declare_loop() {
  const Rounds rounds = has_spans_ && !random_.one_in(4) ? declare_spans() : choose_rounds();
  std::vector<Stream> carried;
  Words starts;
  for (int count = random_.pick({1, 1, 2, 2, 3}); count > 0; --count) {
    Stream start = choose_start();
    const std::string name = fresh("s");
    starts.push_back(name + " = " + start.as_operand());
    carried.push_back({name, start.columns, false, std::max(start.max_rows, carried_rows / 2), start.location});
  }
  const std::string counter = fresh("round");
  const std::string head = rounds.spans ? fmt::format("over {} by {} every {}", rounds.spans->text,
                                                      rounds.spans->columns.back().name, random_.between(1, 2))
                                        : fmt::format("in {}..{}", rounds.begin, rounds.end);
  program_.text += fmt::format("loop {} {} with {} {{\n", counter, head, list(starts));

  const std::size_t outer_streams = streams_.size();
  const std::size_t outer_carried = carried_.size();
  counters_.push_back({counter, {I64}});
  if (!random_.one_in(3)) declare_invariant(rounds);
  streams_.insert(streams_.end(), carried.begin(), carried.end());
  carried_.insert(carried_.end(), carried.begin(), carried.end());
  declare_body(carried, rounds);
  std::vector<Stream> results = carried;
  for (int count = random_.pick({0, 0, 1, 1, 2}); count > 0; --count) results.push_back(declare_emit());
  counters_.pop_back();
  expressions_.read_counters({});
  carried_.resize(outer_carried);
  streams_.resize(outer_streams);

  program_.text += "}\n";
  streams_.insert(streams_.end(), results.begin(), results.end());
  return results;
}

Stream Generator::declare_emit() {
  constexpr std::size_t most_rounds = 3;
  expressions_.read_counters(counters_);
  Stream stream = random_.one_in(2) ? streams_.back() : random_.pick(streams_);
  if (stream.max_rows > carried_rows) limit(stream, carried_rows);
  extend(stream, random_.between(0, 1));
  const std::string name = fresh("s");
  program_.text += fmt::format("emit {} = {}\n", name, std::exchange(stream.text, name));
  stream.columns.insert(stream.columns.begin(), counters_.back());
  stream.ordered = stream.has_own_order = true;
  stream.max_rows *= most_rounds;
  return stream;
}

Rounds Generator::choose_rounds() {
  if (!counters_.empty() && !random_.one_in(3)) {
    const std::string outer = counters_.back().name;
    return random_.pick<Rounds>({{"0", outer, true}, {outer, "2", true}, {outer, outer + " + 2"}});
  }
  return random_.pick<Rounds>(
      {{"0", "0", true}, {"0", "1"}, {"0", "2"}, {"0", "3"}, {"0", "3"}, {"-1", "2"}, {"1", "LIMIT"}});
}

Rounds Generator::declare_spans() {
  expressions_.read_counters(counters_);
  Stream stream = random_.pick(streams_);
  if (stream.location.is_cluster()) send_to(stream, any_process());
  const Field time{fresh("c"), {random_.pick({I64, I32}), {}, random_.one_in(3)}};
  stream.pipe(fmt::format("set {{ {}: {} = {}(({}) % 3 * 2 - 2) }}", time.name, ir::to_string(time.type),
                          ir::to_string(Type{time.type.scalar}),
                          expressions_.row({I64, {}, time.type.optional}, stream.columns, 1)));
  stream.columns.push_back(time);
  declare(stream, false);
  return {.begin = "-2", .end = "5", .spans = streams_.back()};
}

Stream Generator::choose_start() {
  Stream start = !carried_.empty() && random_.one_in(2) ? random_.pick(carried_) : random_.pick(streams_);
  if (start.max_rows > carried_rows) limit(start, carried_rows);
  Fields columns = some(start.columns, 4);
  Words items;
  for (Field& column : columns) {
    const std::string source = std::exchange(column.name, fresh("c"));
    items.push_back(fmt::format("{}: {} = {}", column.name, ir::to_string(column.type), source));
  }
  start.pipe(fmt::format("select {{ {} }}", list(items)));
  start.columns = columns;
  return start;
}

void Generator::declare_invariant(const Rounds& rounds) {
  expressions_.read_counters({counters_.begin(), counters_.end() - 1});
  Stream stream = random_.pick(streams_);
  if (rounds.may_be_empty && (rounds.begin == rounds.end || dares())) {
    stream.pipe(fmt::format("where 1 // ({} % 2) > 0", expressions_.row({I64}, stream.columns, 0)));
  }
  extend(stream, random_.between(1, 2));
  declare(stream, false);
}

void Generator::declare_body(const std::vector<Stream>& carried, const Rounds& rounds) {
  const std::string counter = counters_.back().name;
  std::vector<Stream> results;
  if (counters_.size() == 1 && random_.one_in(3)) results = declare_loop();
  for (const Stream& target : carried) {
    expressions_.read_counters(random_.one_in(2) ? counters_ : Fields());
    Stream stream = random_.one_in(3) ? random_.pick(streams_) : target;
    if (rounds.spans && random_.one_in(2)) stream = *rounds.spans;
    if (!results.empty()) {
      stream = results.back();
      results.pop_back();
    }
    extend(stream, random_.between(0, 2));
    if (random_.one_in(2)) {
      declare(stream, false);
      stream = streams_.back();
    }
    if (random_.one_in(8)) stream.pipe(fmt::format("where {} != {} + 1", counter, rounds.begin));
    declare_next(target, stream);
  }
  if (random_.one_in(3) && (!rounds.may_be_empty || dares())) {
    Stream stream = random_.one_in(2) ? streams_.back() : random_.pick(carried);
    if (random_.one_in(2)) where(stream);
    // Without the counter it ends only if the rows run out.
    if (rounds.spans || !random_.one_in(5))
      stream.pipe(fmt::format("where {} < {} - {}", counter, rounds.end, random_.between(1, 2)));
    program_.text += fmt::format("repeat if {}\n", stream.text);
  }
}

void Generator::declare_next(const Stream& target, Stream stream) {
  if (stream.location.name != target.location.name) send_to(stream, target.location);
  if (stream.max_rows > target.max_rows) limit(stream, target.max_rows);
  Words items;
  for (const Field& column : target.columns) {
    const auto found = std::ranges::find(stream.columns, column.name, &Field::name);
    const bool stays = found != stream.columns.end() && found->type == column.type && !random_.one_in(3);
    std::string next = stays ? column.name : expressions_.row(column.type, stream.columns, 1);
    if (column.type.scalar == Str) next = fmt::format("substr({}, 0, 30)", next);
    items.push_back(fmt::format("{}: {} = {}", column.name, ir::to_string(column.type), next));
  }
  stream.pipe(fmt::format("select {{ {} }}", list(items)));
  program_.text += fmt::format("next {} = {}\n", target.text, stream.text);
}

}  // namespace cleave::tests::generator

namespace cleave::tests {

RandomProgram random_program(std::uint64_t seed, bool skips) {
  return generator::Generator(seed, skips).generate(seed % 5 == 2 || seed % 5 == 4);
}

}  // namespace cleave::tests
