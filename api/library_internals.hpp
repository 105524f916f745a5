#pragma once

#include <memory>
#include <string>
#include <utility>

#include "include/cleave/tables.hpp"
#include "planner/ir/graph.hpp"

// What the library's public classes hide from their users, and not from each other.
namespace cleave {

struct Program::State {
  ir::Graph graph;
  Params params;
};

struct Internals {
  static const Program::State& of(const Program& program) { return held(program.state_, "program"); }
  static const Frame::State& of(const Frame& frame) { return held(frame.state_, "frame"); }
  static const Table::State& of(const Table& table) { return held(table.state_, "table"); }
  static Table table(std::shared_ptr<const Table::State> state) { return Table(std::move(state)); }

 private:
  template <class State>
  static const State& held(const std::shared_ptr<State>& state, const std::string& noun) {
    if (!state) throw BadCall("error: this " + noun + " has been moved from");
    return *state;
  }
};

}  // namespace cleave
