#include "runtime/state/key_table.hpp"

#include <algorithm>
#include <optional>
#include <variant>

#include "runtime/state/hash_table.hpp"
#include "runtime/state/key_codes.hpp"
#include "runtime/state/word_table.hpp"

namespace cleave::state {
namespace hashing {

using AnyTable = std::variant<WordTable, Table<PackedKeys<3>>, Table<ShortTexts>, Table<LongTexts>>;

/// How many bytes PackedKeys would need, if it can hold these types at all.
std::optional<std::size_t> packed_bytes(const std::vector<Type>& types) {
  std::size_t bytes = 0;
  for (const Type& type : types) {
    if (type.is_array() || type.scalar == Scalar::Str) return std::nullopt;
    bytes += type.bytes() + (type.optional ? 1 : 0);
  }
  return bytes <= sizeof(PackedKeys<3>::Key) ? std::optional(bytes) : std::nullopt;
}

AnyTable table_for(const std::vector<Type>& types) {
  const std::optional<std::size_t> bytes = packed_bytes(types);
  if (!bytes) return Table<ShortTexts>();
  if (*bytes <= sizeof(PackedKeys<1>::Key)) return WordTable();
  return Table<PackedKeys<3>>();
}

/// In a key of several columns each text stands as its code, if the key can then be packed.
std::vector<Type> stored_types(const std::vector<Type>& types) {
  std::vector<Type> numbered = types;
  std::ranges::replace_if(numbered, [](const Type& type) { return type.scalar == Scalar::Str; }, Type{Scalar::I32});
  return types.size() > 1 && packed_bytes(numbered) ? numbered : types;
}

/// Integers are held in 32 bits, for as long as they all fit, if that makes for a smaller kind of table.
std::vector<Type> narrowest_types(const std::vector<Type>& types) {
  std::vector<Type> narrow = types;
  for (Type& type : narrow) {
    if (type.scalar == Scalar::I64 && !type.is_array()) type.scalar = Scalar::I32;
  }
  const auto words = [](const std::vector<Type>& some) {
    const std::optional<std::size_t> bytes = packed_bytes(stored_types(some));
    return !bytes ? SIZE_MAX : *bytes <= sizeof(PackedKeys<1>::Key) ? 1 : 3;
  };
  return words(narrow) < words(types) ? narrow : types;
}

}  // namespace hashing

using namespace hashing;

struct KeyTable::Index {
  struct Dictionary {
    std::size_t column;
    TextCodes texts;
  };

  std::vector<Type> key_types;
  std::vector<Type> types;  ///< As they are stored.
  AnyTable table;
  std::vector<Dictionary> dictionaries;
  std::vector<std::size_t> narrowed;  ///< The i64 columns that are stored as i32.
  std::vector<std::uint32_t> slots;
  std::size_t erased = 0;  ///< Since the dictionaries were last swept.

  Index(const std::vector<Type>& given, bool narrows)
      : key_types(given), types(stored_types(narrows ? narrowest_types(given) : given)), table(table_for(types)) {
    for (std::size_t column = 0; column < types.size(); ++column) {
      if (types[column].scalar == given[column].scalar) continue;
      if (given[column].scalar == Scalar::I64) {
        narrowed.push_back(column);
      } else {
        dictionaries.push_back({column, TextCodes(given[column])});
      }
    }
  }

  columns::Rows locate(const Batch& batch, bool inserts) {
    if ((dictionaries.empty() && narrowed.empty()) || batch.rows == 0) return locate_stored(batch, inserts);
    Batch numbered{batch.rows, {batch.columns.begin(), batch.columns.begin() + std::ssize(types)}};
    for (const std::size_t column : narrowed) {
      if (narrow_integers(numbered.columns[column], batch.rows)) continue;
      widen();
      return locate(batch, inserts);
    }
    for (auto& [column, texts] : dictionaries) {
      numbered.columns[column] = texts.encode(batch.columns[column], batch.rows, inserts);
    }
    return locate_stored(numbered, inserts);
  }

  /// No key has been erased, so they get the same slots when they are inserted in order.
  void widen() {
    Index wide(key_types, false);
    columns::in_runs(allocator().end(), columns::batch_rows, [&](std::size_t first, std::size_t count) {
      wide.locate({count, unpack(SlotRun{first, count})}, true);
    });
    // The caller may still be reading the slots that it was last given.
    wide.slots = std::move(slots);
    *this = std::move(wide);
  }

  columns::Rows locate_stored(const Batch& batch, bool inserts) {
    if (slots.size() < batch.rows) slots.resize(batch.rows);
    // Without columns, one row answers for all.
    const Batch one{1};
    const Batch& asked = types.empty() ? one : batch;
    if (batch.rows != 0) std::visit([&](auto& any) { any.locate(types, asked, inserts, slots.data()); }, table);
    if (types.empty() && batch.rows != 0) std::fill_n(slots.begin(), batch.rows, std::uint32_t{slots[0]});
    if (auto* const narrow = std::get_if<Table<ShortTexts>>(&table); narrow != nullptr && narrow->is_too_narrow()) {
      table = Table<LongTexts>({std::move(narrow->keys())}, narrow->slots());
    }
    return {slots.data(), batch.rows};
  }

  [[nodiscard]] const SlotAllocator& allocator() const {
    return std::visit([](const auto& any) -> const SlotAllocator& { return any.slots(); }, table);
  }

  void erase(columns::Rows chosen) {
    if (!narrowed.empty() && !chosen.empty()) widen();
    std::visit([&](auto& any) { any.erase(chosen); }, table);
    erased += chosen.size();
    if (dictionaries.empty() || 2 * erased <= allocator().end()) return;
    erased = 0;
    for (Dictionary& dictionary : dictionaries) sweep(dictionary);
  }

  /// False if it must be made anew.
  bool erase_all() {
    if (!dictionaries.empty()) return false;
    if (auto* const words = std::get_if<WordTable>(&table)) return words->erase_all();
    auto* const packed = std::get_if<Table<PackedKeys<3>>>(&table);
    return packed != nullptr && packed->erase_all();
  }

  /// Erases the texts that no key has any more. Counting each text's keys instead would slow down every insertion.
  void sweep(Dictionary& dictionary) {
    dictionary.texts.keep_only([&](const SlotVisitor& keep) {
      allocator().visit(columns::batch_rows, [&](columns::Rows some) {
        const Column codes = unpack_stored(some)[dictionary.column];
        keep({codes.as<const std::uint32_t>(), some.size()});
      });
    });
  }

  template <class Slots>
  [[nodiscard]] std::vector<Column> unpack_stored(const Slots& chosen) {
    return std::visit([&](auto& any) { return any.keys().unpack(types, chosen); }, table);
  }

  [[nodiscard]] std::vector<Column> unpack(const auto& chosen) {
    std::vector<Column> columns = unpack_stored(chosen);
    for (const auto& [column, texts] : dictionaries) {
      columns[column] = texts.decode({columns[column].template as<const std::uint32_t>(), chosen.size()});
    }
    for (const std::size_t column : narrowed) widen_integers(columns[column], key_types[column], chosen.size());
    return columns;
  }
};

KeyTable::KeyTable(const std::vector<Type>& types) : index_(std::make_unique<Index>(types, true)) {}
KeyTable::~KeyTable() = default;
KeyTable::KeyTable(KeyTable&&) noexcept = default;
KeyTable& KeyTable::operator=(KeyTable&&) noexcept = default;

columns::Rows KeyTable::insert(const Batch& batch) { return index_->locate(batch, true); }
columns::Rows KeyTable::find(const Batch& batch) { return index_->locate(batch, false); }

void KeyTable::erase(columns::Rows slots) { index_->erase(slots); }

void KeyTable::erase_all() {
  if (!index_->erase_all()) *this = KeyTable(index_->key_types);
}

std::size_t KeyTable::size() const { return index_->allocator().used(); }
std::size_t KeyTable::slot_end() const { return index_->allocator().end(); }
void KeyTable::visit_slots(std::size_t most, const SlotVisitor& use) const { index_->allocator().visit(most, use); }

std::vector<Column> KeyTable::keys(SlotRun run) const { return index_->unpack(run); }

std::vector<Column> KeyTable::keys(columns::Rows slots) const { return index_->unpack(slots); }

}  // namespace cleave::state
