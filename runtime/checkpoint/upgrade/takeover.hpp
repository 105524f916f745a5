#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/checkpoint/identity/operator_names.hpp"
#include "runtime/checkpoint/upgrade/conversion.hpp"
#include "runtime/checkpoint/upgrade/counterparts.hpp"
#include "runtime/checkpoint/upgrade/side_tables.hpp"
#include "runtime/checkpoint/upgrade/watermarks.hpp"

namespace cleave::checkpoint::upgrade {

/// What has become of an input's files since the old program read them.
enum class Files : std::uint8_t {
  None,  ///< It has a journal.
  Same,  ///< Or it is new.
  Changed,
  Gone,
};

/// Something that stands in the way of an upgrade.
struct Obstacle {
  std::string what;         ///< A noun phrase, or with no `why` a whole clause.
  std::string why{};        ///< Why nothing takes it. `--upgrade=drop` gets past an obstacle only if it has this.
  bool is_passing = false;  ///< A job that was suspended would not have it.
};

/// Decides what becomes of each table of a checkpoint when another plan takes over. It reads and writes nothing.
class Takeover {
 public:
  struct Programs {
    const plan::Plan& before;
    const plan::Plan& after;
    const Watermarks& watermarks;
    Naming naming = Naming::Exact;
    std::vector<bool> had_files{};        ///< For each old input.
    std::vector<Files> files{};           ///< For each new one.
    std::set<std::string> new_outputs{};  ///< They start afresh, though the old program may have their names.
  };
  using TableId = std::tuple<worker::Holder, plan::StageId, std::size_t, std::uint8_t, bool>;
  /// A heading for each table that has rows.
  using Tables = std::map<TableId, worker::PartHeading>;
  static TableId id_of(const worker::Label& label, bool uncombined) {
    return {label.holder, label.stage, label.port, label.kind, uncombined};
  }

  /// The plans must outlive it.
  Takeover(Programs programs, Tables tables);

  [[nodiscard]] const std::vector<Obstacle>& obstacles() const { return obstacles_; }
  /// Sentences on the operators that start empty, and on whatever else the user might not expect.
  [[nodiscard]] std::vector<std::string> remarks() const;

  /// Null if the table's rows are left behind.
  [[nodiscard]] const Conversion* conversion_of(const TableId& table) const;
  /// Whether a new input is read from its start, to make a side table again.
  [[nodiscard]] bool rereads(std::size_t input) const;
  /// For each new loop, the old one whose rounds it goes on with.
  [[nodiscard]] std::vector<std::optional<std::size_t>> continued_loops() const;
  /// The operators that go on from old ones.
  [[nodiscard]] std::vector<StagePair> continued_operators() const;

 private:
  [[nodiscard]] bool would_go_back(plan::StageId old) const;
  void choose_remade();
  [[nodiscard]] bool may_take_rows_again(SideTable::Exit exit) const;
  [[nodiscard]] bool is_remade(plan::StageId stage) const;
  [[nodiscard]] bool is_obsolete(const worker::Label& label) const;
  void convert_tables();
  void convert(const TableId& id, const worker::PartHeading& table);
  void find_starved();
  [[nodiscard]] std::optional<std::string> spent_source(plan::StageId stage) const;
  [[nodiscard]] StagePair pair_of(plan::StageId old) const;

  Programs programs_;
  Tables tables_;
  const plan::Plan& before_ = programs_.before;
  const plan::Plan& after_ = programs_.after;
  std::vector<std::optional<OperatorName>> old_names_ = name_operators(before_);
  std::vector<std::optional<OperatorName>> new_names_ = name_operators(after_);
  std::vector<std::optional<plan::StageId>> counterparts_;  ///< By old stage.
  std::vector<std::optional<plan::StageId>> origins_;       ///< By new stage.
  SideTables old_sides_;
  SideTables new_sides_;

  std::set<plan::StageId> afresh_;  ///< The new stages that start empty.
  std::vector<bool> remade_;        ///< For each of the new side tables.
  std::map<TableId, Conversion> conversions_;
  std::vector<Obstacle> obstacles_;
};

}  // namespace cleave::checkpoint::upgrade
