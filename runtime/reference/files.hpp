#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/io/bell.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/file_encoder.hpp"
#include "runtime/io/sink.hpp"
#include "runtime/reference/stream.hpp"

namespace cleave::reference {

/// The sources and sinks of one run, as calls that wait. Nothing is written before `flush`.
class Files {
 public:
  /// Opens everything, so that a bad address is found before any work is done.
  Files(const ir::Graph& graph, const io::Bindings& bindings);
  ~Files();

  /// An input from its start, with a value for each of its fields. `node` is its Read. Unless `all_rows` are wanted, it
  /// may stop after so many, and can be asked again for more.
  Stream read(std::size_t input, ir::NodeId node, std::size_t wanted_rows);
  /// Only so many good rows of the input were needed, so what it dropped after them does not count.
  void limit(std::size_t input, std::size_t rows);
  void write(std::size_t output, std::vector<Row> rows) { outputs_[output] = std::move(rows); }
  /// Writes the outputs and the rejects, which end with the `failed` rows.
  io::Dropped flush(std::vector<io::FailedRow> failed);
  /// After `flush`: puts the files in their places.
  void commit();

 private:
  class Reading;

  const ir::Graph& graph_;
  io::Bell bell_;
  std::vector<std::unique_ptr<io::Source>> sources_;
  std::vector<io::FileEncoder> encoders_;
  std::vector<std::unique_ptr<io::Sink>> sinks_;
  std::unique_ptr<io::Sink> rejects_sink_;
  std::vector<std::vector<Row>> outputs_;
  std::map<std::size_t, std::unique_ptr<Reading>> readings_;  ///< By input.
};

}  // namespace cleave::reference
