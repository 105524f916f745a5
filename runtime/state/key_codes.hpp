#pragma once

#include <functional>

#include "runtime/state/key_table.hpp"

// Columns of a key as numbers of 32 bits, so that several fit in one entry of a table.
namespace cleave::state::hashing {

/// Makes a column of i64 one of i32. False, and it is left as it was, if a value does not fit.
bool narrow_integers(columns::Column& column, std::size_t rows);
/// Undoes that.
void widen_integers(columns::Column& column, const columns::Type& type, std::size_t rows);

/// A text's *code* is its own bytes if it has at most three, and otherwise its slot in a table.
class TextCodes {
 public:
  explicit TextCodes(const columns::Type& type) : type_(type), table_({type}) {}

  /// Unless it `inserts`, an unknown text may get `absent`, which is no text's code.
  columns::Column encode(const columns::Column& texts, std::size_t rows, bool inserts);
  [[nodiscard]] columns::Column decode(columns::Rows codes) const;
  /// Forgets all texts but those whose codes `show` passes to its argument.
  void keep_only(const std::function<void(const SlotVisitor&)>& show);

 private:
  columns::Type type_;
  KeyTable table_;
};

}  // namespace cleave::state::hashing
