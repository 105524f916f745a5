#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "planner/ir/condition.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/io/filters/key_filter.hpp"

namespace cleave::io {

/// One field's values in a run of rows: a cell for each row, or else an index into a dictionary for each.
struct FieldValues {
  columns::Column cells{};
  columns::Rows indices{};          ///< Empty unless the cells are a dictionary's.
  std::size_t dictionary_size = 0;  ///< Like the next, only with indices.
  std::uint64_t dictionary = 0;     ///< Tells it from the field's other dictionaries. It is not 0.

  /// A cell for each of these rows.
  [[nodiscard]] columns::Column cells_of(columns::Rows rows) const;
  [[nodiscard]] columns::Column all_cells() const { return indices.empty() ? cells : columns::gather(cells, indices); }
};

/// Finds the rows that a decoder may leave out. It decides a dictionary once, tries the most telling tests first, and
/// rests those that leave out too little to pay for themselves.
class RowFilter {
 public:
  using ValuesOf = std::function<const FieldValues&(std::size_t field)>;

  /// Tests of fields that are not `needed` are ignored.
  RowFilter(const ir::Condition& wanted, const std::vector<KeyFilter>& key_filters, const std::vector<bool>& needed);

  /// Those of so many rows that may be wanted, or nothing if it has tested none. It asks only for the fields that it
  /// tests, perhaps several times.
  std::optional<columns::RowList> select(std::size_t rows, const ValuesOf& values_of);

 private:
  /// A test that every wanted row passes.
  struct Clause {
    std::vector<std::size_t> fields{};
    ir::Condition condition{};
    decltype(KeyFilter::test) key_test{};  ///< If it is set, it stands for the condition.
    std::uint64_t dictionary = 0;          ///< The one that the verdicts are of.
    std::vector<std::uint8_t> verdicts{};
    std::size_t tested = 0;  ///< Rows, since it was last judged.
    std::size_t passed = 0;
    double rank = 0;          ///< What it costs for each row that it leaves out.
    std::size_t resting = 0;  ///< For so many more rows.

    void test(const std::vector<columns::Column>& cells, std::size_t count, std::uint8_t* passes) const;
    void judge();
  };

  columns::RowList apply(Clause& clause, std::size_t rows, std::optional<columns::RowList> chosen,
                         const ValuesOf& values_of);

  std::vector<Clause> clauses_;
  std::vector<std::uint8_t> passes_;
};

}  // namespace cleave::io
