#include "runtime/io/formats/parquet/survey.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/survey.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/matching.hpp"
#include "runtime/io/formats/parquet/suitable_type.hpp"
#include "runtime/io/schema/merging.hpp"

namespace cleave::io::parquet {
namespace {

/// A type that takes the values of both.
ir::Type type_for_both(const ir::Type& one, const ir::Type& other) {
  return schema::common_type(one, other).value_or(ir::Type{ir::Scalar::Str, {}, one.optional || other.optional});
}

/// The columns of all the files so far, in the order in which they were first seen.
class ColumnsOfFiles final : public schema::PendingColumns {
 public:
  explicit ColumnsOfFiles(std::vector<std::string>& notes) : notes_(notes) {}

  void add_file(const StoredFile& file, const Footer& footer, const schema::Naming& naming) {
    const NamedNodes named(footer.schema);
    const std::vector<std::string> names = schema::field_names(named.names, naming);
    std::map<std::size_t, std::size_t> in_order;
    for (std::size_t index = 0; index < names.size(); ++index) in_order[named.nodes[index]] = index;
    for (const auto& [number, index] : in_order) {
      const Node& node = footer.schema.nodes[number];
      if (!node.is_leaf() && !node.is_repeated() && !node.is_list() && !node.is_map()) continue;
      add(entry_for(named.names[index], names[index]), node, suitable_type(file, footer, number));
    }
    ++files_;
  }

  std::vector<schema::Column> finish() override {
    std::vector<schema::Column> columns;
    for (Entry& entry : entries_) {
      if (!entry.untaken.empty()) {
        notes_.push_back(fmt::format("Column {} is left out, since it holds {} that no type takes.",
                                     columns::describe_text(entry.column.label), entry.untaken));
        continue;
      }
      entry.column.fixed = entry.column.fixed.value_or(ir::Type{ir::Scalar::Str});
      entry.column.fixed->optional |= entry.has_null_type;
      columns.push_back(std::move(entry.column));
    }
    return columns;
  }

 private:
  struct Entry {
    schema::Column column;
    bool has_null_type = false;  ///< In some file, which then has no say in its type.
    std::string untaken{};
  };

  Entry& entry_for(const std::string& label, const std::string& name) {
    const auto [place, is_new] = places_.try_emplace(name.empty() ? label : name, entries_.size());
    if (is_new && entries_.size() == schema::max_columns) {
      throw Unreadable(fmt::format("there are more than {} columns; declare those that you need", schema::max_columns));
    }
    if (is_new) entries_.push_back({{.label = label, .name = name}});
    return entries_[place->second];
  }

  void add(Entry& entry, const Node& node, const std::optional<ir::Type>& type) const {
    entry.column.holders.push_back(files_);
    if (!type) {
      entry.untaken = node.is_leaf() ? describe(node.type) : "nested values";
    } else if (node.type.kind == Kind::Null) {
      entry.has_null_type = true;
    } else {
      entry.column.fixed = type_for_both(entry.column.fixed.value_or(*type), *type);
    }
  }

  std::vector<std::string>& notes_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> places_;
  std::size_t files_ = 0;
};

}  // namespace

void survey_columns(schema::SurveyedFile& file, std::string_view format) try {
  file.settle(format, {});
  schema::Survey& survey = file.survey;
  if (!survey.pending) survey.pending = std::make_unique<ColumnsOfFiles>(survey.notes);
  Spooled copy;
  if (file.plain_bytes == 0) copy = spool(file.feed);
  const StoredFile& stored = copy.file ? *copy.file : *file.stored;
  const Footer footer = read_footer(stored, copy.file ? copy.size : file.plain_bytes);
  dynamic_cast<ColumnsOfFiles&>(*survey.pending).add_file(stored, footer, survey.naming);
} catch (const Unreadable& error) {
  file.refuse(error.what());
}

}  // namespace cleave::io::parquet
