#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/job.hpp"

namespace cleave::cli {

/// The command line, as typed. Each command takes some of it.
struct Arguments {
  std::string program;
  std::string file;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> settings;
  std::vector<std::string> shards;
  std::vector<std::string> disabled;
  std::vector<std::string> faults;
  std::optional<std::string> threads;
  std::optional<std::string> batch;
  std::optional<std::string> memory;
  std::string spill;
  std::optional<std::string> repeats;
  bool live = false;
  std::optional<std::string> forecast;
  std::optional<std::string> slots;
  std::vector<std::string> expected;
  std::optional<std::string> crashes;
  std::optional<std::string> seed;
  std::string junit;
  std::string rejects;
  std::string report;
  std::string launcher;
  std::string hosts;
  std::string checkpoint;
  std::optional<std::string> checkpoint_every;
  std::string on_stop;
  std::string upgrade;  ///< `true` if the option has no value.
  std::string stream;
  std::optional<std::string> scan;
  std::string join;
  std::size_t host = 0;
  std::string scheduler;
  std::optional<std::string> nodes;
  std::string image;
  std::vector<std::string> passed_on;  ///< The words that `deploy` leaves to `run`.
  std::string shell;
  std::string format = "text";
  std::optional<std::string> after;
  bool from_standard_input = false;
  bool reference = false;
  bool unsorted = false;
  bool skip_failures = false;
  bool until_end = false;
  bool code = false;
  bool resume = false;
  bool update = false;
  bool shared_files = false;
  bool private_volume = false;
  launch::Options launching;
  launch::Invitation invitation;
};

// A command that does not succeed throws.
void run(const Arguments& arguments);
void check(const Arguments& arguments);
void schema(const Arguments& arguments);
void plan(const Arguments& arguments);
void verify(const Arguments& arguments);
void bench(const Arguments& arguments);
void deploy(const Arguments& arguments);
void state(const Arguments& arguments);

// What the commands share. A mistake in an argument is a ProgramError.

/// A whole number from 1 to `most`.
std::size_t parse_count(std::string_view option, std::string_view text, std::size_t most);
/// Of `--shards`, with commas between them.
std::vector<std::size_t> parse_shard_counts(std::string_view list, std::string_view option = "--shards");
/// Takes a `--shards LOCATION=N` into the options. False for one that names no location.
bool fix_location(const std::string& shards, planner::Options& options);
/// From `--set`.
frontend::Settings parse_settings(const Arguments& arguments);
inline constexpr const char* unused_assertion = "this `assert` is not run, since no output depends on it";
void warn_of_unused_assertions(const ir::Graph& graph);
/// The program, with `--set` applied.
ir::Graph load_program(const Arguments& arguments);
/// From `--shards`, `--disable`, `--unsorted` and `--until-end`. By default the shards fill the hosts, or this machine.
planner::Options planning_options(const ir::Graph& graph, const Arguments& arguments,
                                  const std::vector<deploy::Host>& hosts = {});
/// From `--hosts` or `--nodes`. Empty without either.
std::vector<deploy::Host> listed_hosts(const Arguments& arguments);
/// From `--launcher`, `--hosts` and what goes with them.
launch::Options launching_options(const Arguments& arguments);
/// From `--checkpoint-every`.
std::chrono::microseconds checkpoint_period(const Arguments& arguments);
/// From `--in`, `--rejects`, `--threads`, `--batch`, `--memory` and `--spill`; it has no sinks yet.
io::Bindings bind_inputs(const ir::Graph& graph, const Arguments& arguments);
/// The same with the sinks of `--out`, checked against each other and against the job's other files.
io::Bindings bind_streams(const ir::Graph& graph, const Arguments& arguments);
/// From `--checkpoint` and `--resume`.
std::optional<checkpoint::Options> recovery_options(const Arguments& arguments);
/// To standard output. Throws a RunError if that fails.
void print(std::string_view text);

}  // namespace cleave::cli
