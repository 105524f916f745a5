#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "include/cleave/tables.hpp"
#include "planner/deploy/placement.hpp"
#include "planner/pipeline.hpp"
#include "runtime/io/bindings.hpp"
#include "runtime/io/connectors/library/frame_channel.hpp"
#include "runtime/io/connectors/library/table_channel.hpp"

namespace cleave::api {

/// A program with its frames, addresses and options, in the terms of the planner and the launcher.
struct TableJob {
  /// Throws the library's errors for wrong names, options and columns. An input may lack a source.
  TableJob(const Program& program, const Inputs& inputs, const RunOptions& options);

  std::deque<io::FrameChannel> frames;
  std::map<std::string, io::TableChannel> tables;  ///< By output.
  ir::Graph graph;
  std::vector<deploy::Host> hosts;
  planner::Options planning;
  io::Bindings bindings;

 private:
  void bind_input(const ir::Input& input, const Inputs& inputs, const RunOptions& options);
};

}  // namespace cleave::api
