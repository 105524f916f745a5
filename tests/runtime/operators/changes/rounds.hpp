#pragma once

#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/runtime/operators/harness.hpp"

// Streams that change at random from round to round, and what an operator on changes makes of them.
namespace cleave::operators::testing {

using Weights = std::map<std::string, std::int64_t>;

inline Types weighted(Types types) {
  types.push_back(i64);
  return types;
}

inline Weights counted(const Lines& lines) {
  Weights counts;
  for (const std::string& line : lines) ++counts[line];
  return counts;
}

/// A value as `table` reads it. Beside some odd ones, there are about `variety`.
inline std::string random_cell(const Type& type, std::size_t variety, std::mt19937_64& random) {
  if (type.optional && random() % 5 == 0) return "null";
  std::string number = std::to_string(random() % variety);
  if (type.scalar == Scalar::Bool) return std::to_string(random() % 2);
  if (type.scalar == Scalar::Str)
    return random() % 3 == 0 ? "a text that is too long to stand inline " + number : number;
  if (type.is_array()) {
    std::string elements;
    for (std::size_t at = 0; at < type.elements(); ++at) elements += random_cell({type.scalar}, variety, random) + " ";
    return elements;
  }
  if (random() % 8 != 0) return number;
  if (!is_float(type.scalar))
    return type.scalar == Scalar::I64 && random() % 8 == 0 ? "9223372036854775807" : "-" + number;
  const Lines odd{"0", "-0.0", "-0.0", "nan", "inf", "-inf", "1e30", "-1e30", "1e-30", "0.1"};
  return odd[random() % odd.size()];
}

class ChangingStream {
 public:
  /// Its leading `keys` columns have fewer different values than the others.
  ChangingStream(Types types, std::size_t keys, std::size_t key_variety, std::size_t variety, std::uint64_t seed)
      : types_(std::move(types)), keys_(keys), key_variety_(key_variety), variety_(variety), random_(seed) {}

  /// Changes some rows, all or none. The changes are shuffled, and some cancel each other.
  void change(std::size_t most) {
    changes_.clear();
    const std::size_t leaving = random_() % 6 == 0 ? rows_.size() : random_() % (rows_.size() / 2 + 2);
    std::ranges::shuffle(rows_, random_);
    for (std::size_t left = 0; left < leaving && !rows_.empty(); ++left) {
      changes_.push_back(rows_.back() + "-1");
      rows_.pop_back();
    }
    for (std::size_t coming = random_() % (most + 1); coming > 0; --coming) {
      const std::string row = random_row();
      const std::size_t copies = random_() % 8 == 0 && repeats ? 3 : 1;
      changes_.push_back(row + std::to_string(copies));
      if (random_() % 6 == 0) {
        changes_.push_back(row + "-" + std::to_string(copies));
      } else {
        rows_.insert(rows_.end(), copies, row);
      }
    }
    std::ranges::shuffle(changes_, random_);
  }
  void stand_still() { changes_.clear(); }

  void give_changes(Rig& rig, std::size_t port) {
    const Batch all = table(weighted(types_), changes_);
    columns::in_runs(all.rows, 1 + random_() % 50,
                     [&](std::size_t first, std::size_t rows) { rig.give(port, columns::slice(all, first, rows)); });
    rig.finish(port);
  }
  void give_rows(Rig& rig, std::size_t port) const {
    if (!rows_.empty() && !rig.fault) rig.give(port, rows());
    if (!rig.fault) rig.finish(port);
  }
  [[nodiscard]] Batch rows() const { return table(types_, rows_); }

  bool repeats = true;

 private:
  std::string random_row() {
    std::string row;
    for (std::size_t at = 0; at < types_.size(); ++at) {
      row += random_cell(types_[at], at < keys_ ? key_variety_ : variety_, random_) + ",";
    }
    return row;
  }

  Types types_;
  std::size_t keys_;
  std::size_t key_variety_;
  std::size_t variety_;
  std::mt19937_64 random_;
  Lines rows_;
  Lines changes_;
};

/// Applies what the rig has emitted to `rows`, expects those to be `now` and the changes to be net, and ends the round.
/// Tells how many changes there were.
inline std::size_t expect_changes(Rig& rig, Weights& rows, const Weights& now) {
  const Weights before = rows;
  std::size_t count = 0;
  for (Batch& batch : std::exchange(rig.batches, {})) {
    const Column weights = batch.columns.back();
    batch.columns.pop_back();
    const std::int64_t* weight = weights.as<std::int64_t>();
    for (const std::string& line : spelled(batch)) {
      EXPECT_TRUE((*weight > 0 ? now : before).contains(line)) << line << " with the weight " << *weight;
      rows[line] += *weight++;
      if (rows[line] == 0) rows.erase(line);
    }
    count += batch.rows;
  }
  EXPECT_EQ(rows, now);
  EXPECT_TRUE(rig.op->rewind());
  return count;
}

/// The rows that are in just one of the two.
inline std::size_t differences(const Weights& one, const Weights& other) {
  std::size_t count = 0;
  for (const auto& [line, weight] : one) count += other.contains(line) ? 0 : 1;
  for (const auto& [line, weight] : other) count += one.contains(line) ? 0 : 1;
  return count;
}

/// In each round, each port loses all its rows and gets others: a key, and a long text. Keeping them would take 40 MB.
inline void expect_flat_memory_over_rounds(Rig& rig, std::size_t ports) {
  constexpr std::size_t rows = 20;
  const auto changes = [](std::size_t round, const char* weight) {
    Lines lines;
    for (std::size_t row = round * rows; row < (round + 1) * rows; ++row) {
      lines.push_back(std::to_string(row) + "," + std::string(2000, 'x') + std::to_string(row) + weight);
    }
    return table({str, str, i64}, lines);
  };
  std::int64_t warm = 0;
  for (std::size_t round = 0; round < 1200; ++round) {
    if (round == 200) warm = resident_bytes();
    for (std::size_t port = 0; port < ports; ++port) {
      if (round != 0) rig.give(port, changes(round - 1, ",-1"));
      rig.give(port, changes(round, ",1")).finish(port);
    }
    ASSERT_FALSE(std::exchange(rig.batches, {}).empty());
    rig.op->rewind();
  }
  EXPECT_LT(resident_bytes() - warm, 12 << 20);
}

}  // namespace cleave::operators::testing
