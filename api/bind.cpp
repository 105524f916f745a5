#include "api/bind.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "planner/ir/source.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/live/time_options.hpp"
#include "runtime/io/source.hpp"

namespace cleave::api {
namespace {

/// The inputs or the outputs of a program.
struct Streams {
  const char* option;
  const char* noun;
  std::vector<std::string> names{};
  std::vector<std::string> unused{};  ///< They may be bound, to no effect.
  std::size_t taps = 0;               ///< So many of the last `names` are bound only by name.
  std::vector<std::string> lets{};    ///< They could have been named too.
};

struct Binding {
  std::string name;
  std::string address;
};

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

Binding parse(const Streams& streams, const std::string& argument) {
  std::vector<std::string> all = streams.names;
  all.insert(all.end(), streams.unused.begin(), streams.unused.end());
  const auto diagnostic = [&](const std::string& cause) {
    return ProgramError(fmt::format("error: {} {}: {}", streams.option, io::shown_word(argument), cause));
  };
  if (all.empty()) throw diagnostic(fmt::format("the program has no {}", streams.noun));
  for (const std::string& name : all) {
    if (argument.starts_with(name + "=")) return {name, argument.substr(name.size() + 1)};
  }
  const std::string front = argument.substr(0, argument.find('='));
  if (front != argument && is_word(front)) {
    const bool has_lets = streams.taps != 0 || !streams.lets.empty();
    all.insert(all.end(), streams.lets.begin(), streams.lets.end());
    throw diagnostic(fmt::format("the program has no {}{} named `{}`, only `{}`; if this is a path, start it with ./",
                                 streams.noun, has_lets ? " or `let`" : "", front, fmt::join(all, "`, `")));
  }
  std::vector<std::string> candidates = streams.names.empty() ? all : streams.names;
  candidates.resize(candidates.size() - streams.taps);
  if (candidates.size() > 1) {
    throw diagnostic(fmt::format("the program has the {}s `{}`; say which, as in {} {}={}", streams.noun,
                                 fmt::join(candidates, "`, `"), streams.option, candidates.front(),
                                 io::shown_word(argument)));
  }
  return {candidates.front(), argument};
}

/// An address for each name, empty if no argument gives one.
std::vector<std::string> match(const Streams& streams, const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> bound;
  for (const std::string& argument : arguments) {
    const auto [name, address] = parse(streams, argument);
    if (io::Address(address).target().empty()) {
      throw ProgramError(fmt::format("error: {} {}: the path is empty; give a path, or -", streams.option, argument));
    }
    if (!bound.emplace(name, address).second) {
      throw ProgramError(fmt::format("error: {} binds `{}` twice, to {} and to {}; keep one", streams.option, name,
                                     io::shown_word(bound[name]), io::shown_word(address)));
    }
  }
  std::vector<std::string> addresses;
  addresses.reserve(streams.names.size());
  for (const std::string& name : streams.names) addresses.push_back(bound[name]);
  return addresses;
}

}  // namespace

std::vector<std::string> known_sources(const ir::Graph& graph, const std::vector<std::string>& arguments) {
  Streams inputs{.option = "--in", .noun = "input", .unused = graph.unused_inputs};
  for (const ir::Input& input : graph.inputs) inputs.names.push_back(input.name);
  std::vector<std::string> sources = match(inputs, arguments);
  for (std::size_t input = 0; input < sources.size(); ++input) {
    if (sources[input].empty()) sources[input] = graph.inputs[input].from;
  }
  return sources;
}

std::vector<std::string> bind_sources(const ir::Graph& graph, const std::vector<std::string>& arguments) {
  std::vector<std::string> sources = known_sources(graph, arguments);
  const ir::Input* on_standard_input = nullptr;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const ir::Input& input = graph.inputs[index];
    if (sources[index].empty()) {
      throw ProgramError(ir::format_diagnostic(graph.source, input.span,
                                               fmt::format("the input `{}` has no source", input.name),
                                               fmt::format("give it one with --in {}=PATH", input.name)));
    }
    if (io::Address(sources[index]).target() != "-") continue;
    if (on_standard_input != nullptr) {
      throw ProgramError(fmt::format("error: `{}` and `{}` both read standard input; give one of them a file",
                                     on_standard_input->name, input.name));
    }
    on_standard_input = &input;
  }
  return sources;
}

frontend::Taps named_streams(const std::vector<std::string>& arguments) {
  frontend::Taps names;
  for (const std::string& argument : arguments) {
    if (const std::size_t equals = argument.find('='); equals != std::string::npos)
      names.insert(argument.substr(0, equals));
  }
  return names;
}

std::vector<std::string> match_outputs(const ir::Graph& graph, const std::vector<std::string>& arguments,
                                       const char* option) {
  Streams outputs{.option = option, .noun = "output", .lets = graph.lets};
  for (const ir::Output& output : graph.outputs) {
    outputs.names.push_back(output.name);
    if (output.is_tap) ++outputs.taps;
  }
  return match(outputs, arguments);
}

std::vector<std::string> bind_sinks(const ir::Graph& graph, const std::vector<std::string>& arguments) {
  std::vector<std::string> sinks = match_outputs(graph, arguments, "--out");
  std::ranges::replace(sinks, std::string(), std::string("-"));
  return sinks;
}

void require_own_sinks_if_live(const io::Bindings& bindings) {
  const auto is_standard = [](const std::string& sink) { return io::Address(sink).target() == "-"; };
  if (!bindings.is_live() || std::ranges::count_if(bindings.sinks, is_standard) < 2) return;
  throw ProgramError(
      "error: a live job needs a sink for each output, and only one can be standard output; add --out NAME=SINK");
}

void require_distinct_files(const std::vector<std::string>& addresses) {
  std::set<std::filesystem::path> files;
  for (const std::string& address : addresses) {
    if (address.empty() || io::Address(address).is_socket()) continue;
    const std::string path = io::Address(address).target();
    if (const auto file = io::replaced_file(path); file && !files.insert(*file).second) {
      throw ProgramError(fmt::format("error: {} would be written twice; give each output a file of its own", path));
    }
  }
}

void require_kept(const std::vector<std::string>& kept, std::string_view what,
                  const std::vector<std::string>& written) {
  for (const std::string& address : written) {
    const std::string path = io::Address(address).target();
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored) || !io::replaced_file(path)) continue;
    const auto same = [&](const std::string& file) { return std::filesystem::equivalent(file, path, ignored); };
    for (const std::string& other : kept) {
      if (std::ranges::none_of(io::files_at(io::Address(other).target()), same)) continue;
      throw ProgramError(
          fmt::format("{}: error: this is {}, and would be replaced; write to another file", path, what));
    }
  }
}

void check_options(const ir::Graph& graph, const io::Bindings& bindings) {
  for (std::size_t input = 0; input < bindings.sources.size(); ++input) {
    io::check_source(bindings.sources[input], graph.inputs[input].fields);
    io::check_time_options(io::Address(bindings.sources[input]), graph.inputs[input]);
  }
  for (std::size_t output = 0; output < bindings.sinks.size(); ++output) {
    std::ignore = io::make_encoder(bindings.sinks[output], graph.outputs[output].fields);
  }
}

void require_known_extensions(const std::vector<std::string>& sinks) {
  std::vector<std::string> known{""};
  std::vector<std::string> usual;
  for (const io::Format* const format : io::file_formats()) {
    for (const std::string_view extension : format->info().extensions) {
      known.push_back("." + std::string(extension));
      if (extension == format->info().extensions.front()) usual.push_back(known.back());
    }
  }
  // The parts in a folder have extensions of their own, so its name misleads only if other tools name datasets so.
  static constexpr std::array datasets{".arrow", ".feather", ".avro", ".orc", ".zarr"};
  for (const std::string& sink : sinks) {
    const io::Address address(sink);
    const bool folder = io::names_folder(sink);
    if (address.option("format") || !(folder || io::writes_file({sink}))) continue;
    std::filesystem::path path = address.target();
    if (folder) path = path.parent_path();
    if (io::codec_of(path.native()) != nullptr) path = path.stem();
    const std::string extension = io::fold(path.extension().native());
    if (folder ? std::ranges::count(datasets, extension) == 0 : std::ranges::count(known, extension) != 0) continue;
    address.refuse(fmt::format(
        "Cleave writes no format with the extension `{}`; {}, or add `{}format=csv` for plain CSV under this name",
        extension,
        folder ? "name the folder without it"
               : fmt::format("end the name in {} or {}, and then in .gz, .zst, .bz2 or .xz to compress it",
                             fmt::join(usual.begin(), usual.end() - 1, ", "), usual.back()),
        address.joint()));
  }
}

void check_bindings(const ir::Graph& graph, const io::Bindings& bindings, const std::string& program,
                    const std::string& report) {
  require_own_sinks_if_live(bindings);
  std::vector<std::string> written = bindings.sinks;
  written.insert(written.end(), {bindings.rejects, report});
  require_distinct_files(written);
  require_kept({program}, "the program", written);
  require_kept(ir::imported_files(graph.source), "a file that the program imports", written);
  require_kept(bindings.sources, "an input", {bindings.rejects, report});
  check_options(graph, bindings);
  require_known_extensions(bindings.sinks);
}

}  // namespace cleave::api
