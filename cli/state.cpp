#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cli/bench/json.hpp"
#include "cli/bench/terminal.hpp"
#include "cli/commands.hpp"
#include "runtime/checkpoint/protection.hpp"
#include "runtime/checkpoint/saved_state.hpp"
#include "runtime/io/bell.hpp"
#include "runtime/io/file_encoder.hpp"

namespace cleave::cli {
namespace {

using checkpoint::SavedState;

std::string state_as_table(const SavedState& saved) {
  bench::Table table{{{"stream", true}, {"operator", true}, {"by", true}, {"at", true}, {"keys"}, {"rows"}, {"bytes"}}};
  for (const SavedState::Operator& one : saved.operators()) {
    const std::string place = one.name.place == 1 ? "" : fmt::format(" {}", one.name.place);
    table.rows.push_back({one.name.stream, std::string(one.name.kind) + place,
                          fmt::to_string(fmt::join(one.key_names, ", ")), one.location, fmt::to_string(one.keys),
                          fmt::to_string(one.rows), fmt::to_string(one.bytes)});
  }
  return fmt::format("checkpoint {}\n{}", saved.number(), bench::aligned(table));
}

std::string state_as_json(const SavedState& saved) {
  bench::Json operators = bench::Json::array();
  for (const SavedState::Operator& one : saved.operators()) {
    operators.push_back({{"stream", one.name.stream},
                         {"kind", one.name.kind},
                         {"place", one.name.place},
                         {"by", one.key_names},
                         {"location", one.location},
                         {"keys", one.keys},
                         {"rows", one.rows},
                         {"bytes", one.bytes}});
  }
  return bench::dump({{"checkpoint", saved.number()}, {"operators", operators}});
}

void write_state_rows(const SavedState::Rows& rows, const std::string& address) try {
  io::Bell bell;
  io::FileEncoder encoder(address, rows.fields);
  const std::unique_ptr<io::Sink> sink = std::move(io::open_sinks({{address, rows.fields}}, bell.wake()).front());
  for (std::size_t first = 0; first < rows.batch.rows; first += columns::batch_rows) {
    const std::size_t count = std::min(columns::batch_rows, rows.batch.rows - first);
    bell.write(*sink, encoder.add(columns::slice(rows.batch, first, count)));
  }
  bell.write(*sink, encoder.finish());
  bell.drain(*sink);
  sink->commit();
} catch (const io::ReaderLeft&) {
  return;
}

}  // namespace

void state(const Arguments& arguments) {
  checkpoint::protect_checkpoints(arguments.checkpoint, arguments.outputs);
  const SavedState saved(arguments.checkpoint);
  if (arguments.stream.empty()) return print(arguments.format == "json" ? state_as_json(saved) : state_as_table(saved));
  const std::size_t place = arguments.scan ? parse_count("--scan", *arguments.scan, INT_MAX) : 0;
  const std::string usual = arguments.format == "json" ? "-?format=json" : "-";
  write_state_rows(saved.scan_rows(arguments.stream, place),
                   arguments.outputs.empty() ? usual : arguments.outputs.back());
}

}  // namespace cleave::cli
