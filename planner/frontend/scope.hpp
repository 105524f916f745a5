#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "planner/frontend/syntax.hpp"
#include "planner/frontend/typing.hpp"

namespace cleave::frontend {

/// One name space. A name may not hide another, and lasts until the `Block` that was open when it came ends.
template <class Meaning>
class Names {
 public:
  class Block {
   public:
    explicit Block(Names& names) : names_(names), kept_(names.order_.size()) {}
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() {
      for (; names_.order_.size() > kept_; names_.order_.pop_back()) names_.meanings_.erase(names_.order_.back());
    }

   private:
    Names& names_;
    std::size_t kept_;
  };

  Meaning& declare(const syntax::Name& name, Meaning meaning) {
    const auto [entry, fresh] = meanings_.emplace(name.text, std::move(meaning));
    if (!fresh) fail(name.span, fmt::format("the name `{}` is already in use", name.text), "choose another");
    order_.push_back(name.text);
    return entry->second;
  }
  [[nodiscard]] Meaning* find(const std::string& name) {
    const auto entry = meanings_.find(name);
    return entry == meanings_.end() ? nullptr : &entry->second;
  }
  [[nodiscard]] const Meaning* find(const std::string& name) const {
    return meanings_.contains(name) ? &meanings_.at(name) : nullptr;
  }
  void forget(const std::string& name) { meanings_.erase(name); }
  /// In the order of declaration.
  [[nodiscard]] std::vector<std::string> names() const {
    // A name that was forgotten and declared again is in `order_` twice, and the later one counts.
    std::unordered_set<std::string_view> seen;
    std::vector<std::string> names;
    for (auto name = order_.rbegin(); name != order_.rend(); ++name) {
      if (meanings_.contains(*name) && seen.insert(*name).second) names.push_back(*name);
    }
    return {names.rbegin(), names.rend()};
  }

 private:
  std::unordered_map<std::string, Meaning> meanings_;
  std::vector<std::string> order_;
};

struct Param {
  std::size_t item = 0;  ///< Where in the program it is declared.
  syntax::Expr definition;
  Expr value;  ///< Of the definition. Unless it is a constant, each use checks that again, for variables of its own.
  Names<Param>* arguments = nullptr;  ///< Those that the definition sees, if it stands in a named pipeline.
};

struct DeclaredPipeline {
  std::size_t item = 0;
  const syntax::NamedPipeline* definition = nullptr;
  ir::NodeId nodes = 0;  ///< How many there were. It may read only the streams among those.
};

struct Module;

/// An `fn`, a kernel or an `extern`.
struct Function {
  std::size_t item = 0;
  const syntax::Signature* signature = nullptr;
  std::variant<const syntax::Function*, const syntax::Kernel*, const syntax::Extern*> definition;
  Module* module = nullptr;  ///< Null for the program's own.
  std::vector<syntax::Name> sizes{};
  std::map<std::vector<std::int64_t>, std::size_t> callees{};  ///< Its place in the graph, for each set of sizes.
};

/// A module of the standard library. Its functions see one another and the built-in ones, and nothing of the program.
struct Module {
  explicit Module(syntax::Program text) : program(std::move(text)) {}
  syntax::Program program;
  Names<Function> functions;
};

/// What a module gives to the program. Like a built-in function, it yields to one of the program's own.
struct ImportedFunction {
  std::size_t item = 0;  ///< The `import`.
  Function* function = nullptr;
};

struct DeclaredLocation {
  std::size_t index = 0;  ///< In `Graph::locations`.
  bool is_cluster = false;
};

/// What all the scopes of a program share.
struct Context {
  ir::Graph graph;
  Names<Param> params;
  Names<Function> functions;
  Names<DeclaredPipeline> pipelines;
  std::deque<Module> modules;
  Names<ImportedFunction> imported;
  Names<DeclaredLocation> locations;
  std::unordered_set<std::string> column_names;  ///< Of every stream so far.
  std::size_t depth = 0;
  std::size_t expressions_left = 0;  ///< Bounds the growth that inlining and specialising can cause.
};

/// What a value's name stands for: a constant, a variable or a loop counter.
struct Binding {
  Expr value;
  bool assignable = false;
  Expr definition{};  ///< Of a kernel's `let`.
};

class Aggregates;
class Row;

/// The part of a program that an expression is in. All but `Other` mean the same at every member.
enum class Part : std::uint8_t { Other, Kernel, Param, LoopBound };

/// The names that an expression can see.
struct Scope {
  Context& context;
  std::size_t item = 0;      ///< It sees the params and functions of the items before this one.
  Module* module = nullptr;  ///< The one whose text this is, and whose items those are.
  Names<Binding> values{};
  bool has_row = false;
  Aggregates* aggregates = nullptr;  ///< Set in the assignments of a `group` or `window`.
  Part part = Part::Other;
  const Row* assigned = nullptr;      ///< What the block has made so far, where its assignments do not see one another.
  Names<Param>* arguments = nullptr;  ///< Of the named pipeline whose text this is. They count as params.

  [[nodiscard]] Param* param(const std::string& name) const;
  [[nodiscard]] Function* function(const std::string& name) const;
  [[nodiscard]] bool is_counter(const std::string& name) const;
  /// Fails if there is no such value.
  Binding& binding(const syntax::Name& name);

  void bind(const syntax::Name& name, Binding binding);
  VariableId declare(const syntax::Name& name, const Type& type, bool assignable = false);
  /// A variable that may become a column. It is not put in scope.
  [[nodiscard]] VariableId new_column(const syntax::Name& name, const Type& type) const;
  /// Puts a column in scope, in place of any other of its name.
  void show(VariableId column);
  /// This scope with a row's columns in it.
  [[nodiscard]] Scope with_row(const ir::Columns& columns) const;
};

using ValueBlock = Names<Binding>::Block;

}  // namespace cleave::frontend
