#include <string>

#include "tests/jobs/random_generator.hpp"

namespace cleave::tests::generator {

/// The rows are numbered, and laid out in a grid by their numbers.
void Generator::halo(Stream& stream) {
  // The reference sums each padded tile element by element.
  constexpr std::size_t most_tiles = 2000;
  if (stream.max_rows > most_tiles) limit(stream, most_tiles);
  const int depth = random_.pick({1, 2, 2, 3});
  // Counting the rows repeats their text, which in a named pipeline has no source.
  const bool wraps = stream.text.size() < 1500 && !stream.text.starts_with('\n') && random_.one_in(2);
  const Field place{fresh("c"), {I64}};
  if (!stream.ordered) sort(stream);
  stream.pipe("number " + place.name);
  stream.columns.push_back(place);

  const int width = random_.pick({0, 1, 1, 1, 2});
  Fields keys;
  Words items;
  Words counts;
  Words indexes;
  Words padded_indexes;
  Words subscripts;
  Words terms;
  int tiles = 1;
  for (int axis = 0; axis < depth; ++axis) {
    const int count = random_.between(1, 4);
    const Field& key = keys.emplace_back(Field{fresh("c"), {random_.pick({I32, I64})}});
    const std::string digit =
        fmt::format(fmt::runtime(wraps || axis + 1 < depth ? "{} // {} % {}" : "{} // {}"), place.name, tiles, count);
    items.push_back(fmt::format("{} = {}({} - {})", key.name, ir::to_string(key.type), digit, random_.between(0, 5)));
    counts.push_back(std::to_string(count));
    tiles *= count;
  }
  for (int axis = 0, rank = depth + random_.between(0, 1); axis < rank; ++axis) {
    const std::string& index = subscripts.emplace_back(fresh("i"));
    const int extent = random_.between(2, 3);
    indexes.push_back(fmt::format("{} in 0..{}", index, extent));
    padded_indexes.push_back(fmt::format("{} in 0..{}", index, extent + (axis < depth ? 2 * width : 0)));
    terms.push_back(fmt::format("{} * {}", index, 2 * axis + 1));
  }

  // Unless it dares, a grid that wraps is whole or has no tile at all.
  if (wraps && !dares()) {
    const std::string rows = fresh("c");
    stream.pipe(fmt::format("lookup ({} | group {{ {} = count() }})", stream.text, rows));
    stream.pipe(fmt::format("where {} < {} and {} >= {} | drop {}", place.name, tiles, rows, tiles, rows));
  }
  if (!wraps && random_.one_in(2)) where(stream);
  if (random_.one_in(2)) {
    stream.pipe("distinct");
    stream.ordered = false;
  }

  const ir::Scalar element = random_.pick({Bool, I32, I64, F32, F64});
  const std::string number = fmt::format("({} * 37 + {})", place.name, fmt::join(terms, " + "));
  const std::string cell = element == Bool ? number + " % 3 == 0" : ir::to_string({element}) + number;
  const std::string outside = wraps ? "wrap " + list(counts) : element == Bool ? "else true" : "else -7";
  const std::string padded = fresh("c");
  stream.pipe(
      fmt::format("halo {} = [{} for {}] by {} width {} {}", padded, cell, list(indexes), list(items), width, outside));
  append(stream, keys);

  // The other operators know few shapes, so the padded tile lives on as a digest.
  const Field digest{fresh("c"), {F64}};
  const std::string read = fmt::format("{}[{}]", padded, list(subscripts));
  const std::string term = element == Bool ? fmt::format("(if {} then 1.0 else 2.0)", read) : "f64(" + read + ")";
  stream.pipe(fmt::format("set {{ {} = sum({} * sqrt(2 + {}) for {}) }} | drop {}", digest.name, term,
                          fmt::join(terms, " + "), list(padded_indexes), padded));
  stream.columns.push_back(digest);
}

}  // namespace cleave::tests::generator
