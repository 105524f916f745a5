#pragma once

#include <memory>
#include <span>

#include "runtime/operators/operator.hpp"

namespace cleave::state {
class IndexedTable;
}

// The operators on a carried stream that is held as a table. Each has a version of it as one input, and does nothing
// until that has ended. They keep nothing that a checkpoint must save.
namespace cleave::operators {

// readers.cpp
std::unique_ptr<Operator> make_table_operator(const plan::TableRows&, const Context&, state::IndexedTable&);
std::unique_ptr<Operator> make_table_operator(const plan::TableFetch&, const Context&, state::IndexedTable&);
// probes.cpp
std::unique_ptr<Operator> make_table_operator(const plan::TableLookup&, const Context&, state::IndexedTable&);
std::unique_ptr<Operator> make_table_operator(const plan::TableWithout&, const Context&, state::IndexedTable&);
std::unique_ptr<Operator> make_table_operator(const plan::TableJoin&, const Context&, state::IndexedTable&);
// changes.cpp
std::unique_ptr<Operator> make_table_operator(const plan::TableChanges&, const Context&, state::IndexedTable&);
// edit.cpp
std::unique_ptr<Operator> make_table_operator(const plan::TableEdit&, const Context&, state::IndexedTable&);

/// Takes no rows until the version on one of its ports has ended.
class VersionFirst : public StatelessOperator {
 public:
  [[nodiscard]] bool wants(std::size_t port) const final { return port == version_port_ || is_ready_; }
  void finish(std::size_t port, Emitter& out) final {
    is_ready_ = true;
    port == version_port_ ? start(out) : end();
  }
  bool rewind() final {
    is_ready_ = false;
    return true;
  }

 protected:
  VersionFirst(std::size_t version_port, const Context& context, state::IndexedTable& table)
      : stage_(context.stage), table_(table), version_port_(version_port) {}

  /// The table can be read.
  virtual void start(Emitter& /*out*/) {}
  /// The other input has ended.
  virtual void end() {}
  /// Those of the table's columns that it takes.
  [[nodiscard]] std::span<const std::size_t> wanted_columns() const { return stage_.inputs[version_port_].columns; }

  const plan::Stage& stage_;
  state::IndexedTable& table_;

 private:
  std::size_t version_port_;
  bool is_ready_ = false;
};

}  // namespace cleave::operators
