#include <algorithm>
#include <utility>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

// Operators that move rows.

void Generator::send(Stream& stream) {
  const std::optional<Field> sender = send_to(stream, random_.pick(locations_));
  if (sender && random_.one_in(3)) {
    Fields keys = some(scalars(stream), 1);
    if (keys[0].name != sender->name) keys.push_back(*sender);
    group_by(stream, {" by " + list(names(keys)), keys});
  }
  if (stream.location.is_cluster() && random_.one_in(2)) {
    const Field member{fresh("c"), {I64}};
    stream.pipe(fmt::format("set {{ {} = self + size(team) }}", member.name));
    stream.columns.push_back(member);
  }
}

std::optional<Field> Generator::send_to(Stream& stream, const Location& target) {
  std::string operation = "send " + target.name;
  if (target.is_cluster() && stream.max_rows * target.members <= row_limit() && random_.one_in(2)) {
    operation = "broadcast " + target.name;
    stream.max_rows *= target.members;
  } else if (target.is_cluster() && random_.one_in(3)) {
    Keys keys;
    while (keys.all.empty()) keys = choose_keys(stream);
    operation += keys.clause;
  } else if (target.is_cluster()) {
    const bool to_next = stream.location.is_cluster() && random_.one_in(3);
    const std::string number = to_next ? "(self + 1)" : expressions_.row({I64}, stream.columns, 1);
    operation += fmt::format("[{} % size({}){}]", number, target.name, dares() ? " * 2" : "");
  }
  const bool from_cluster = stream.location.is_cluster();
  const bool in_order =
      stream.ordered && (from_cluster ? !stream.has_own_order && !random_.one_in(8) : random_.one_in(8));
  if (in_order) operation += " in order";
  std::optional<Field> sender;
  if (random_.one_in(2)) {
    sender = stream.columns.emplace_back(Field{fresh("c"), {I64}});
    operation += " from " + sender->name;
  }
  stream.pipe(operation);
  stream.ordered = stream.ordered && (in_order || !from_cluster);
  stream.has_own_order = false;
  stream.location = target;
  return sender;
}

void Generator::relay(Stream& stream) {
  if (stream.location.is_cluster()) send_to(stream, any_process());
  if (!stream.ordered) sort(stream);
  for (int hops = random_.between(1, 3); hops > 0; --hops) {
    Location cluster;
    while (!cluster.is_cluster()) cluster = random_.pick(locations_);
    send_to(stream, cluster);
    while (stream.columns.size() > column_limit) drop(stream);
    (this->*random_.pick({&Generator::set, &Generator::explode, &Generator::scan, &Generator::number}))(stream);
  }
  send_to(stream, random_.pick(locations_));
}

Location Generator::any_process() {
  const Location location = random_.pick(locations_);
  return location.is_cluster() ? Location() : location;
}

Stream Generator::beside(const Stream& stream) {
  Stream other = !carried_.empty() && random_.one_in(3) ? random_.pick(carried_) : random_.pick(streams_);
  if (other.location.name != stream.location.name) send_to(other, stream.location);
  return other;
}

// Operators on one row at a time.

void Generator::where(Stream& stream) {
  const std::string first = value({Bool, {}, true}, stream.columns);
  stream.pipe(fmt::format("where {} or {}", first, value({Bool}, stream.columns)));
}

void Generator::assertion(Stream& stream) {
  // Unless it may be false, the claim is too simple to fault.
  const bool may_fail = dares();
  const std::string claim = expressions_.row({Bool, {}, true}, stream.columns, may_fail ? 1 : 0);
  const std::string text = random_.one_in(2) ? " else " + expressions_.row({Str, {}, true}, stream.columns, 1) : "";
  stream.pipe(fmt::format("assert {}{}", may_fail ? claim : fmt::format("{0} is null or {0} or not {0}", claim), text));
}

void Generator::select(Stream& stream) {
  Fields columns = some(stream.columns, 4);
  Words items = names(columns);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    if (!random_.one_in(3)) continue;
    columns[at].name = fresh("c");
    items[at] = columns[at].name + " = " + items[at];
  }
  for (int count = random_.between(0, 2); count > 0; --count) {
    items.push_back(assign(columns.emplace_back(Field{fresh("c"), random_type(random_)}), stream.columns));
  }
  stream.pipe(fmt::format("select {{ {} }}", list(items)));
  stream.columns = columns;
}

void Generator::set(Stream& stream) {
  Words items;
  for (int count = random_.between(1, 4); count > 0; --count) {
    const bool replaces = random_.one_in(3);
    const std::size_t at = replaces ? random_.below(stream.columns.size()) : stream.columns.size();
    const Field field{replaces ? stream.columns[at].name : fresh("c"), random_type(random_)};
    items.push_back(assign(field, stream.columns));
    if (!replaces) stream.columns.emplace_back();
    stream.columns[at] = field;
  }
  if (random_.one_in(8)) {
    const Fields results = {{fresh("c"), {F64}}, {fresh("c"), {F64}}};
    items.push_back(fmt::format("({}) = ends({})", list(names(results)), value({F64, {3}}, stream.columns)));
    append(stream, results);
  }
  stream.pipe(fmt::format("set {{ {} }}", list(items)));
}

void Generator::drop(Stream& stream) {
  if (stream.columns.size() == 1) return;
  const auto dropped = stream.columns.begin() + random_.between(0, static_cast<int>(stream.columns.size()) - 1);
  stream.pipe("drop " + dropped->name);
  stream.columns.erase(dropped);
}

void Generator::rename(Stream& stream) {
  Words olds = names(some(stream.columns, 3));
  // The columns pass their names round, and the last may take a new one.
  Words news = olds;
  std::ranges::rotate(news, news.begin() + 1);
  if (random_.one_in(2)) news.back() = fresh("c");
  Words items;
  for (std::size_t at = 0; at < olds.size(); ++at) items.push_back(news[at] + " = " + olds[at]);
  for (Field& column : stream.columns) {
    if (const auto old = std::ranges::find(olds, column.name); old != olds.end())
      column.name = news[old - olds.begin()];
  }
  stream.pipe(fmt::format("rename {{ {} }}", list(items)));
}

void Generator::explode(Stream& stream) {
  if (stream.max_rows * 4 > row_limit()) return;
  const auto operand = [&](const Type& type) { return expressions_.row(type, stream.columns, 1); };
  Field element{fresh("c"), {Str}};
  std::string pieces;
  switch (random_.below(5)) {
    case 0: pieces = fmt::format("words({})", operand({Str, {}, true})); break;
    case 1:
      pieces = operand({Str, {}, true});
      pieces = fmt::format("split({}, \"{}\")", pieces, random_.pick({",", "a", " ", "ü", "re"}));
      break;
    case 2:
      element.type = {random_.pick({I32, I64, F32, F64})};
      pieces = operand({element.type.scalar, random_shape(random_), true});
      break;
    case 3:
      element.type.optional = true;
      pieces = fmt::format(R"(elements("[null, \"longer than a view\", [ 1 ], " + str({}) + "]"))",
                           operand({I64, {}, true}));
      break;
    default: element.type = {I64}; pieces = fmt::format("-1..({} % 4)", operand({I64, {}, true}));
  }
  stream.pipe(fmt::format("explode {} in {}", element.name, pieces));
  stream.columns.push_back(element);
  stream.max_rows *= 4;
}

// Operators that need or make order.

void Generator::number(Stream& stream) {
  if (!stream.ordered) sort(stream);
  const Keys keys = choose_keys(stream);
  const Field index{fresh("c"), {I64}};
  Words tied = names(some(scalars(stream), 2));
  if (tied.empty() || random_.one_in(4)) tied.push_back(value({random_scalar(random_), {}, true}, stream.columns));
  const std::string word = random_.pick({"number", "number", "rank", "dense_rank"});
  stream.pipe(word + " " + index.name + (word == "number" ? "" : " on " + list(tied)) + keys.clause);
  append(stream, keys.computed);
  stream.columns.push_back(index);
}

void Generator::scan(Stream& stream) {
  if (!stream.ordered) sort(stream);
  const Keys keys = choose_keys(stream);
  append(stream, keys.computed);
  Fields states;
  Words firsts;
  for (int count = random_.between(1, 2); count > 0; --count) {
    const Field& state = states.emplace_back(Field{fresh("c"), random_type(random_)});
    firsts.push_back(fmt::format("{}: {} = {}", state.name, ir::to_string(state.type),
                                 expressions_.row(state.type, stream.columns, 1)));
  }
  append(stream, states);
  const Field seen{fresh("c"), states[0].type};
  Words steps = {seen.name + " = " + states[0].name};
  for (const Field& state : states) steps.push_back(state.name + " = " + next_state(state, stream.columns));
  stream.pipe(fmt::format("scan{} with {{ {} }} {{ {} }}", keys.clause, list(firsts), list(steps)));
  stream.columns.push_back(seen);
}

std::string Generator::next_state(const Field& state, const Fields& scope) {
  std::string next = value(state.type, scope);
  if (state.type.scalar == Str) return fmt::format("substr({} + {}, 0, 30)", next, state.name);
  if (ir::is_integer(state.type.scalar)) return fmt::format("({} % 1009 * 31 + {} % 1009)", state.name, next);
  if (state.type.scalar == Time || state.type.scalar == Duration) return expressions_.row(state.type, scope, 0);
  return next;
}

void Generator::sort(Stream& stream) {
  Words keys = names(some(stream.columns, 3));
  if (random_.one_in(5)) {
    const Type type = random_type(random_);
    // A key may not be a bare literal.
    keys[random_.below(keys.size())] =
        fmt::format("(if true then {0} else {0})", expressions_.row(type, stream.columns, 1));
  }
  for (std::string& key : keys) key += random_.one_in(3) ? " desc" : "";
  stream.pipe("sort " + list(keys));
  stream.ordered = stream.has_own_order = true;
}

void Generator::sort_by_time(Stream& stream) {
  Words keys = {time_column(stream)};
  if (const Field other = random_.pick(stream.columns); other.name != keys[0] && random_.one_in(2)) {
    keys.push_back(other.name + random_.pick({"", " desc"}));
  }
  stream.pipe("sort " + list(keys));
  stream.ordered = stream.has_own_order = true;
}

void Generator::take(Stream& stream) {
  if (!stream.ordered || random_.one_in(2)) sort(stream);
  const Keys keys = choose_keys(stream);
  stream.pipe(fmt::format("take {}{}", random_.pick({0, 1, 1, 2, 3, 3, 10, 10, 25, 1000}), keys.clause));
  append(stream, keys.computed);
}

void Generator::limit(Stream& stream, std::size_t rows) {
  sort(stream);
  stream.pipe(fmt::format("take {}", rows));
  stream.max_rows = rows;
}

void Generator::stack(Stream& stream) {
  if (!stream.ordered) sort(stream);
  // Expressions know vectors of three and matrices of two by two, so other blocks are summed with weights.
  const std::size_t size = random_.pick({1, 2, 3, 3, 7, 64});
  const bool of_pairs = random_.one_in(3);
  const Fields columns = {{fresh("c"), {I64}}, {fresh("c"), {I64}}, {fresh("c"), {random_.pick({I32, I64, F32, F64})}}};
  Field array = columns[2];
  std::string element = value(array.type, stream.columns);
  if (of_pairs) element = fmt::format("[{}, {}]", element, value(array.type, stream.columns));
  stream.pipe(fmt::format("stack {} {{ {} = {} }}", size, array.name, element));
  std::string kept = array.name;
  if (size == (of_pairs ? 2 : 3)) {
    array.type.shape.assign(of_pairs ? 2 : 1, static_cast<std::int64_t>(size));
  } else {
    kept += fmt::format(" = sum(f64({}[at{}]) * (at + 1) for at in 0..{})", array.name, of_pairs ? ", 1" : "", size);
    array.type = {F64};
  }
  stream.pipe(fmt::format("select {{ {} = block, {} = rows, {} }}", columns[0].name, columns[1].name, kept));
  stream.columns = {columns[0], columns[1], array};
  stream.has_own_order = true;
}

// Operators that gather rows.

void Generator::window(Stream& stream) {
  const auto [every, size] = random_.pick<std::pair<int, int>>({{1, 1},
                                                                {10, 10},
                                                                {10, 10},
                                                                {86'400, 86'400},
                                                                {5, 15},
                                                                {30, 60},
                                                                {7, 10},
                                                                {4, 11},
                                                                {10, 3},
                                                                {1, 18},
                                                                {2, 131},
                                                                {1, 40}});
  const std::size_t overlap = (size + every - 1) / every;
  if (stream.max_rows * overlap > row_limit()) return;
  std::string head = fmt::format("window {} every {}s", time_column(stream), every);
  if (size != every) head += fmt::format(" size {}s", size);
  if (size == every && random_.one_in(2)) head += fmt::format(" since {}s", every * random_.pick({1, 3, 10, 60}));
  aggregate(stream, head, choose_keys(stream), 1);

  // Under names of their own, the bounds cannot clash with those of a later window.
  const Fields bounds = {{fresh("c"), {Time}}, {fresh("c"), {Time}}};
  stream.pipe(fmt::format("select {{ {} = window_start, {} = window_end, {} }}", bounds[0].name, bounds[1].name,
                          list(names(stream.columns))));
  stream.columns.insert(stream.columns.begin(), bounds.begin(), bounds.end());
  stream.ordered = stream.has_own_order = true;
  stream.max_rows *= overlap;
}

void Generator::quorum(Stream& stream) {
  Keys keys;
  while (keys.all.empty()) keys = choose_keys(stream);
  const int count = random_.pick({1, 2, 2, 3, 5});
  std::string text = fmt::format("quorum {}", count);
  if (random_.one_in(2)) text += fmt::format(" of {}", dares() ? count + 10 : count + stream.max_rows);
  if (random_.one_in(2)) keys.clause += " when " + value({Bool, {}, true}, stream.columns);
  if (stream.ordered && !random_.one_in(3)) return aggregate(stream, text, keys, 0);
  stream.pipe(text + keys.clause);
  stream.columns = keys.all;
  stream.ordered = false;
}

void Generator::distinct(Stream& stream) {
  if (!random_.one_in(4)) {
    stream.columns = some(stream.columns, 2);
    stream.pipe(fmt::format("select {{ {} }}", list(names(stream.columns))));
  }
  stream.pipe("distinct");
  stream.ordered = false;
}

// Their parts.

Keys Generator::choose_keys(const Stream& stream) {
  if (random_.one_in(5)) return {};
  Keys keys{.all = some(scalars(stream), 2)};
  Words items = names(keys.all);
  if (keys.all.empty() || random_.one_in(4)) {
    const Field key{fresh("c"), {random_scalar(random_), {}, random_.one_in(3)}};
    items.push_back(key.name + " = " + expressions_.row(key.type, stream.columns, 1));
    keys.all.push_back(key);
    keys.computed.push_back(key);
  }
  keys.clause = " by " + list(items);
  return keys;
}

void Generator::group_by(Stream& stream, const Keys& keys) {
  aggregate(stream, "group", keys, keys.all.empty() ? 1 : 0);
  stream.ordered = false;
  if (keys.all.empty()) stream.max_rows = std::max<std::size_t>(stream.location.members, 1);
}

void Generator::aggregate(Stream& stream, const std::string& head, const Keys& keys, int fewest) {
  Fields columns = keys.all;
  Words items;
  for (int count = random_.between(fewest, 5); count > 0; --count) {
    // Most aggregates give an i64 or an f64.
    Type type = random_type(random_);
    if (random_.one_in(2)) type.scalar = random_.pick({I64, F64});
    type.optional |= keys.all.empty();
    columns.push_back({fresh("c"), type});
    items.push_back(columns.back().name + " = " + expressions_.aggregate(type, stream.columns, stream.ordered));
  }
  stream.pipe(fmt::format("{}{} {{ {} }}", head, keys.clause, list(items)));
  stream.columns = columns;
}

std::string Generator::time_column(Stream& stream) {
  const auto found = std::ranges::find(stream.columns, Time, [](const Field& field) { return field.type.scalar; });
  if (found != stream.columns.end()) return found->name;
  const Field time{fresh("c"), {Time, {}, random_.one_in(3)}};
  stream.pipe(fmt::format("set {{ {} }}", assign(time, stream.columns)));
  return stream.columns.emplace_back(time).name;
}

std::string Generator::assign(const Field& field, const Fields& scope) {
  const std::string annotation = random_.one_in(4) ? ": " + ir::to_string(field.type) : "";
  return field.name + annotation + " = " + value(field.type, scope);
}

std::string Generator::value(const Type& type, const Fields& scope) {
  return expressions_.row(type, scope, random_.pick({1, 1, 2, 2, 2, 3, 4}));
}

Fields Generator::some(const Fields& fields, int most) {
  Fields chosen = random_.shuffled(fields);
  chosen.resize(std::min<std::size_t>(chosen.size(), random_.between(1, most)));
  return chosen;
}

Fields Generator::scalars(const Stream& stream) {
  Fields fields = stream.columns;
  std::erase_if(fields, [](const Field& field) { return field.type.is_array(); });
  return fields;
}

ir::Scalar Generator::narrower(ir::Scalar scalar) {
  if (ir::is_decimal(scalar)) return ir::decimal_of(2);
  if (scalar == F64) return random_.pick({I32, I64, F32});
  return ir::is_number(scalar) ? I32 : scalar;
}

void Generator::append(Stream& stream, const Fields& fields) {
  stream.columns.insert(stream.columns.end(), fields.begin(), fields.end());
}

}  // namespace cleave::tests::generator
