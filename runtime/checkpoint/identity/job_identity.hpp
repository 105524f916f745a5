#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/io/bindings.hpp"

namespace cleave::checkpoint {

/// What a fact is about. Each line says what its value is.
enum class Subject : std::uint8_t {
  Program,       ///< A hash, with a size.
  Settings,      ///< `Options::settings`, joined by spaces.
  Rejects,       ///< `off`, `file` or `stream`.
  Members,       ///< Their number.
  Library,       ///< A hash with a size, or else its name.
  Input,         ///< `socket`, `stream`, or `files` with their number as the size.
  InputFormat,   ///< As `csv.gz?header=no&sep=;`.
  InputData,     ///< A hash, with a size.
  Output,        ///< `file` or `stream`.
  OutputFormat,  ///< As for an input.
  InputPath,     ///< What a file's path gives to fields, as `year=2024/`.
  Words,         ///< A hash of the program's tokens. If it is the same, `Program` is not compared.
  Failures,      ///< `skip` or `stop`.
};

constexpr std::string_view stored_name(Subject subject) {
  switch (subject) {
    case Subject::Program: return "program";
    case Subject::Settings: return "settings";
    case Subject::Rejects: return "rejects";
    case Subject::Members: return "members";
    case Subject::Library: return "library";
    case Subject::Input: return "input";
    case Subject::InputFormat: return "input_format";
    case Subject::InputData: return "input_data";
    case Subject::Output: return "output";
    case Subject::OutputFormat: return "output_format";
    case Subject::InputPath: return "input_path";
    case Subject::Words: return "words";
    case Subject::Failures: return "failures";
  }
  return {};
}

/// One thing that decides a job's output.
struct Fact {
  struct Key {
    Subject subject = Subject::Program;
    std::string name{};      ///< Of the location, extern, input or output.
    std::uint64_t file = 0;  ///< Which of an input's files, from 1, if it has several.
    auto operator<=>(const Key&) const = default;
    [[nodiscard]] bool is_of_input() const;
    [[nodiscard]] bool is_of_input(const std::string& input) const { return is_of_input() && name == input; }
    void serialize(auto& archive) { archive(tagged("subject", subject), tagged("name", name), tagged("file", file)); }
  };
  struct Value {
    std::string text{};
    std::optional<std::uint64_t> size{};
    bool operator==(const Value&) const = default;
    void serialize(auto& archive) { archive(tagged("text", text), tagged("size", size)); }
  };
  Key key{};
  Value value{};
  std::string target{};                  ///< Where it was found, for messages. It is neither stored nor compared.
  std::vector<ir::SourceSpan> places{};  ///< Of the `Words`, in the text that the stored plan was made of.
  void serialize(auto& archive) { archive(tagged("key", key), tagged("value", value), tagged("places", places)); }
};

/// What is compared before a job goes on from a checkpoint. It holds no port or time, and no folder
/// unless rows take values from its name.
using Identity = std::vector<Fact>;

/// Whether an input needs a journal to be read again.
bool is_journalled(const std::string& address);
/// Whether it gives its first rows again after a resume, which a live pipe or a socket does not.
bool starts_over(const std::string& address);

/// How much of each input file is hashed. Format 1 has `Long` ends however many files there are, so that all of each
/// small one is read.
enum class Ends : std::uint8_t { Long, ShorterIfMany };

/// Whether an input may be gone that is not live.
enum class Missing : std::uint8_t { Refused, Allowed };

/// Throws as opening the sources would, for a bad option or a missing file.
Identity identify(const plan::Plan& plan, const io::Bindings& bindings, const Options& options,
                  Ends ends = Ends::ShorterIfMany, Missing missing = Missing::Refused);

/// Null if there is none.
const Fact* find_fact(const Identity& identity, const Fact::Key& key);
bool reads_files(const Identity& identity, const std::string& input);
bool is_missing(const Identity& identity, const std::string& input);
/// Of an `InputFormat`, for an option as `NAME=VALUE`.
bool has_option(const Fact& format, std::string_view option);
/// Of two `InputFormat`s: they differ at most in the options that may change at any time, such as `bad=`.
bool same_format(const Fact& one, const Fact& other);

/// Both have the fact, with one value.
bool same_fact(const Identity& before, const Identity& now, const Fact::Key& key);

struct Difference {
  Fact::Key key;
  std::string text;  ///< A clause for the user.
};

/// The facts of `before` that no longer hold, but for those that may change. A key that only `now` has is not compared,
/// so that a later Cleave may record more.
std::vector<Difference> differences(const Identity& before, const Identity& now);
/// The text of the first.
std::optional<std::string> difference(const Identity& before, const Identity& now);

}  // namespace cleave::checkpoint
