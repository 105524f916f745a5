#include "runtime/checkpoint/identity/job_identity.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "runtime/checkpoint/records.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/partitions/partition_sink.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::checkpoint {
namespace {

constexpr std::string_view missing_file = "missing file";

/// How much of each end of each of an input's files is hashed.
std::uint64_t sampled_bytes(std::size_t files, Ends ends) {
  constexpr std::uint64_t longest = 65536;
  constexpr std::uint64_t shortest = 128;
  constexpr std::uint64_t in_all = 16 * longest;
  return ends == Ends::Long ? longest : std::clamp(in_all / files, shortest, longest);
}

Fact::Value describe_contents(std::uint64_t size, std::string_view hashed) {
  return {fmt::format("{:016x}", checksum(hashed)), size};
}

/// The standard library is left out, so that a job outlives the release that began it.
Fact::Value describe_program(const ir::SourceText& source) {
  std::string text = source.text;
  for (const ir::ImportedText& file : source.imports) {
    if (!file.is_standard) text += '\0' + file.text;
  }
  return describe_contents(text.size(), text);
}

Fact describe_words(const std::vector<Word>& words) {
  Fact fact{{Subject::Words}};
  std::uint64_t hash = 0;
  for (const Word& word : words) {
    if (!word.text.empty()) hash = checksum(word.text, hash);
    fact.places.push_back(word.place);
  }
  fact.value.text = fmt::format("{:016x}", hash);
  return fact;
}

/// Hashes up to `limit` bytes at each end, and no byte twice.
Fact::Value describe_file(const std::string& path, std::uint64_t limit) {
  const io::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) io::fail_system(path, "read");
  const std::uint64_t size = status.st_size;
  const std::uint64_t head = std::min(size, limit);
  const std::uint64_t tail = std::min(size - head, limit);
  std::string ends(head + tail, '\0');
  io::read_at(file, path, ends.data(), head, 0);
  io::read_at(file, path, ends.data() + head, tail, size - tail);
  return describe_contents(size, ends);
}

Fact::Value describe_library(const std::string& library) {
  std::error_code ignored;
  if (library.find('/') == std::string::npos || !std::filesystem::is_regular_file(library, ignored)) return {library};
  return describe_file(library, std::numeric_limits<std::uint64_t>::max());
}

/// As `csv.gz?header=no&sep=;`, however the address spells it. How a broker is reached decides no row.
std::string describe_format(const io::Address& address, std::string_view path) {
  std::string text(io::format_of(address, path).name_at(address, path));
  if (const io::Codec* const codec = io::codec_of(path)) text += codec->extension;
  char joint = '?';
  for (const auto& [name, value] : address.options()) {
    if (name != "format" && name != "config") text += fmt::format("{}{}={}", std::exchange(joint, '&'), name, value);
  }
  return text;
}

/// The folder keeps other things for a file than for a sink that cannot be written again.
/// The saved rows of a partitioned output have the paths of their files.
std::string describe_sink(const io::SinkRequest& request) {
  if (const auto pattern = io::pattern_of(request)) return "set of files " + pattern->below();
  if (const io::Broker* const broker = io::broker_of(request.address)) {
    return broker->subject_of(io::Address(request.address));
  }
  return io::writes_file(request) ? "file" : "stream";
}

void add_fact(Identity& facts, Fact::Key key, Fact::Value value, std::string target = {}) {
  facts.push_back({std::move(key), std::move(value), std::move(target)});
}

/// A missing file is not to be taken for a pipe, so this throws what its source would.
std::vector<std::string> files_of(const ir::Input& input, const std::string& source) {
  const io::Address address(source);
  const io::Storage* const storage = io::storage_of(source);
  const bool remote = storage != nullptr && storage->info().remote;
  std::vector<std::string> files = remote ? storage->list(address) : io::files_at(address.target());
  if (files.empty()) io::open_source(source, input.fields, {}, [] {});
  std::ranges::sort(files);
  return files;
}

/// A server's word for a file's version spares reading it.
Fact::Value describe_input(const io::Address& address, const std::string& path, std::uint64_t limit) {
  const std::optional<io::FileVersion> version = io::storage_of(path)->version_of(address, path);
  return version ? describe_contents(version->bytes, version->tag) : describe_file(path, limit);
}

void identify_input(const ir::Input& input, const std::string& source, Ends ends, Identity& facts) {
  const io::Address address(source);
  const bool socket = address.is_socket();
  const std::vector<std::string> files =
      io::storage_of(source) == nullptr ? std::vector<std::string>() : files_of(input, source);
  if (is_journalled(source)) {
    const io::Broker* const broker = io::broker_of(source);
    add_fact(facts, {Subject::Input, input.name},
             {broker != nullptr ? broker->subject_of(address)
              : socket          ? "socket"
                                : "stream"});
    add_fact(facts, {Subject::InputFormat, input.name}, {describe_format(address, address.target())});
    return;
  }
  add_fact(facts, {Subject::Input, input.name}, {"files", files.size()}, address.target());
  const bool any_optional =
      std::ranges::any_of(input.fields, [](const ir::Field& field) { return field.type.optional; });
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::uint64_t file = files.size() == 1 ? 0 : index + 1;
    add_fact(facts, {Subject::InputFormat, input.name, file}, {describe_format(address, files[index])});
    add_fact(facts, {Subject::InputData, input.name, file},
             describe_input(address, files[index], sampled_bytes(files.size(), ends)), files[index]);
    // A field that is null for want of a folder must stay so.
    if (std::string values = io::describe_path_values(address, input.fields, files[index]);
        !values.empty() || any_optional) {
      add_fact(facts, {Subject::InputPath, input.name, file}, {std::move(values)}, files[index]);
    }
  }
}

}  // namespace

bool is_journalled(const std::string& address) { return !io::is_repeatable(address) || io::is_live(address); }

bool starts_over(const std::string& address) {
  return io::broker_of(address) == nullptr && (!io::is_live(address) || io::is_repeatable(address));
}

Identity identify(const plan::Plan& plan, const io::Bindings& bindings, const Options& options, Ends ends,
                  Missing missing) {
  Identity facts;
  add_fact(facts, {Subject::Program}, describe_program(plan.source));
  if (!options.words.empty()) facts.push_back(describe_words(options.words));
  add_fact(facts, {Subject::Settings}, {fmt::to_string(fmt::join(options.settings, " "))});
  add_fact(facts, {Subject::Failures}, {bindings.skip_failures ? "skip" : "stop"});
  add_fact(facts, {Subject::Rejects},
           {bindings.rejects.empty() ? "off" : describe_sink({.address = bindings.rejects, .plain = true})});
  for (const plan::Location& location : plan.locations) {
    add_fact(facts, {Subject::Members, location.name}, {std::to_string(location.members)});
  }
  for (const ir::Extern& function : plan.externs) {
    add_fact(facts, {Subject::Library, function.name}, describe_library(function.library));
  }
  for (std::size_t index = 0; index < plan.inputs.size(); ++index) {
    const std::size_t known = facts.size();
    try {
      identify_input(plan.inputs[index], bindings.sources.at(index), ends, facts);
    } catch (const RunError&) {
      if (missing == Missing::Refused || io::is_live(bindings.sources[index])) throw;
      facts.resize(known);
      add_fact(facts, {Subject::Input, plan.inputs[index].name}, {std::string(missing_file)});
    }
  }
  for (std::size_t index = 0; index < plan.outputs.size(); ++index) {
    const ir::Output& output = plan.outputs[index];
    const io::Address address(bindings.sinks.at(index));
    add_fact(facts, {Subject::Output, output.name}, {describe_sink({bindings.sinks[index], output.fields})});
    add_fact(facts, {Subject::OutputFormat, output.name}, {describe_format(address, address.target())});
  }
  return facts;
}

bool Fact::Key::is_of_input() const {
  using enum Subject;
  return subject == Input || subject == InputFormat || subject == InputData || subject == InputPath;
}

const Fact* find_fact(const Identity& identity, const Fact::Key& key) {
  const auto found = std::ranges::find(identity, key, &Fact::key);
  return found == identity.end() ? nullptr : &*found;
}

bool reads_files(const Identity& identity, const std::string& input) {
  const Fact* const fact = find_fact(identity, {Subject::Input, input});
  return fact != nullptr && fact->value.text == "files";
}

bool is_missing(const Identity& identity, const std::string& input) {
  const Fact* const fact = find_fact(identity, {Subject::Input, input});
  return fact != nullptr && fact->value.text == missing_file;
}

}  // namespace cleave::checkpoint
