// The one list of the commands and their options. The form of a value also tells completion what to offer.

#include "cli/grammar.hpp"

#include <fmt/format.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "cli/completion.hpp"
#include "cli/usage.hpp"

namespace cleave::cli {
namespace {

/// Adds one command and its options.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, const char* name, const char* job, const char* example)
      : arguments_(arguments), command_(app.add_subcommand(name, job)) {
    command_->footer(fmt::format("Example:\n  cleave {} {}", name, example));
  }

  /// A list takes one value each time that it is given; of any other option the last counts.
  template <class Value>
  CLI::Option* option(const char* name, const char* form, Value& value, const char* meaning) {
    CLI::Option* option = command_->add_option(name, value, meaning)->type_name(form)->allow_extra_args(false);
    return std::is_same_v<Value, std::vector<std::string>> ? option : option->take_last();
  }

  CLI::Option* choice(const char* name, const std::vector<std::string>& choices, std::string& value,
                      const char* meaning) {
    const std::string form = fmt::format("{}", fmt::join(choices, "|"));
    CLI::Option* added = command_->add_option(name, value, meaning)->type_name(form);
    const auto refusal = [choices](const std::string& given) {
      if (std::ranges::count(choices, given) != 0) return std::string();
      return fmt::format("choose from {}, not `{}`", fmt::join(choices, ", "), given);
    };
    return added->check(refusal)->take_last();
  }

  CLI::Option* flag(const char* name, bool& value, const char* meaning) {
    return command_->add_flag(name, value, meaning);
  }

  void program() {
    command_->add_option("PROGRAM", arguments_.program, "The .clv file")->type_name("")->required();
    option("--set", "PARAM=VALUE", arguments_.settings, "Replace the value of a `param`");
  }

  void file() {
    command_->add_option("FILE", arguments_.file, "A path, a glob, a URL or -, with options as in `a.csv?sep=;`")
        ->type_name("")
        ->required();
  }

  /// Gives the stream.
  CLI::Option* saved_stream() {
    command_->add_option("DIR", arguments_.checkpoint, "The folder of a job's --checkpoint")->type_name("")->required();
    return command_->add_option("NAME", arguments_.stream, "A let or an output that has a scan")->type_name("");
  }

  void planning() {
    option("--in", "[NAME=]SOURCE", arguments_.inputs,
           "Bind an input to a path, a glob, a URL or -, with options as in `a.csv?sep=;`");
    option("--disable", "PASS,...", arguments_.disabled, "Turn these optimisations off")->delimiter(',');
  }

  /// For the commands that write no output.
  void taps() {
    option("--out", "[NAME=]SINK", arguments_.outputs, "Make a `let` an output, as `run` would; nothing is written");
  }

  void shards() {
    option("--shards", "[LOCATION=]N", arguments_.shards,
           "Shards for every location, or for one (default: one a core)");
  }

  void threads() { option("--threads", "N", arguments_.threads, "The most threads that a shard may compute on"); }

  void waiting() {
    flag("--unsorted", arguments_.unsorted, "Write unordered outputs as they come");
    until_end();
  }

  CLI::Option* until_end() {
    return flag("--until-end", arguments_.until_end, "Let an operator wait for the end of a live input");
  }

  void skipping() {
    flag("--skip-failures", arguments_.skip_failures, "Drop and count a row whose expression fails, and go on");
  }

  void running() {
    option("--batch", "ROWS", arguments_.batch, "About how many rows a shard reads at a time");
    option("--memory", "SIZE", arguments_.memory,
           "Memory for the shards of each machine (default: 3/4 of what it has)");
    option("--spill", "DIR", arguments_.spill, "Where the shards put what does not fit in memory (default: TMPDIR)");
    option("--worker-binary", "PATH", arguments_.launching.worker_binary,
           "The cleave that workers run (default: this one)");
  }

  void recovery() {
    option("--checkpoint", "DIR", arguments_.checkpoint, "Save the job's state there, and replace lost workers");
    option("--checkpoint-every", "DURATION", arguments_.checkpoint_every,
           "How often to save a checkpoint (default: 10s)");
    flag("--resume", arguments_.resume, "Go on from the last checkpoint in DIR, if it has one");
    command_
        ->add_flag("--upgrade", arguments_.upgrade,
                   "Let a changed program take over a live job; =drop lets go of the state that it cannot take")
        ->check([](const std::string& value) {
          return std::string(value == "true" || value == "drop" ? "" : "its only value is `drop`");
        })
        ->option_text("[=drop]")
        ->take_last();
    choice("--on-stop", {"suspend", "drain"}, arguments_.on_stop,
           "What a signal does to a live job (default: suspend with --checkpoint, else drain)");
  }

  /// What `run` and `deploy` share.
  void job() {
    program();
    planning();
    option("--out", "[NAME=]SINK", arguments_.outputs,
           "Bind an output or a `let` to a path (default: standard output)");
    shards();
    threads();
    running();
    waiting();
    skipping();
    option("--rejects", "FILE", arguments_.rejects, "Write the late, bad and failing rows as JSON Lines");
    option("--report", "FILE", arguments_.report, "Write the run's figures as JSON");
    option("--status", "HOST:PORT", arguments_.launching.status,
           "Serve a live page, /metrics, /healthz and /readyz; port 0 is any free one");
    recovery();
  }

  void remote() {
    option("--listen", "ADDRESS[:PORT]", arguments_.launching.listen, "Where the hosts reach the launcher");
    flag("--shared-files", arguments_.shared_files,
         "Let hosts read the input files without proof that they are the launcher's");
  }

  /// What `run`, `verify` and `bench` share.
  void launcher() {
    choice("--launcher", {"local", "ssh", "slurm", "kubernetes"}, arguments_.launcher,
           "What starts the shards (default: local, or ssh with --hosts)");
    option("--hosts", "FILE", arguments_.hosts, "Run on these hosts: one `[user@]host [slots=N] [runs=A,B]` a line");
    option("--nodes", "N", arguments_.nodes, "Run on N hosts of this machine, named node0 and up; needs no ssh");
    option("--ssh", "COMMAND", arguments_.launching.ssh,
           "Use this in place of ssh; it gets a host and one command string");
    remote();
  }

  void faults() {
    option("--fault", "KIND:TARGET@ROWS", arguments_.faults,
           "Kill, freeze or cut off a location or node, as in `kill:main@5000`");
  }

  /// Keeps the options that have been added so far, as words for another command line.
  void pass_on() {
    command_->parse_complete_callback([options = command_->get_options(), &words = arguments_.passed_on] {
      for (const CLI::Option* option : options) {
        if (option->get_positional() || option->count() == 0) continue;
        if (option->get_name() == "--upgrade") {
          words.emplace_back(option->results().back() == "drop" ? "--upgrade=drop" : "--upgrade");
          continue;
        }
        if (option->get_expected_min() == 0) {
          if (option->as<bool>()) words.push_back(option->get_name());
          continue;
        }
        for (const std::string& value : option->results()) words.insert(words.end(), {option->get_name(), value});
      }
    });
  }

  void calls(const std::function<void(const Arguments&)>& action) {
    command_->final_callback([action, &arguments = arguments_] { action(arguments); });
  }

 private:
  Arguments& arguments_;
  CLI::App* command_;
};

void add_run(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "run", "Plan, compile and run a program, and write its outputs",
                  "stations.clv --in 'readings.txt?header=no&sep=;' --out summary.csv --shards 4");
  command.job();
  command.flag("--reference", arguments.reference, "Run on the plain interpreter: one process, no planning");
  command.launcher();
  command.faults();
  command.calls(run);
}

void add_check(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "check", "Check a program without running it", "stations.clv");
  command.program();
  command.choice("--format", {"text", "json"}, arguments.format, "Text (default), or JSON for editors and CI");
  command.flag("--stdin", arguments.from_standard_input, "Check standard input as if it were saved as PROGRAM");
  command.calls(check);
}

void add_schema(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "schema", "Print an input declaration that reads a data file",
                  "'sales.csv?decimal=,&null=NA' > sales.clv");
  command.file();
  command.calls(schema);
}

void add_plan(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "plan", "Show what would run where, and why",
                  "stations.clv --shards 4 --format json");
  command.program();
  command.planning();
  command.taps();
  command.shards();
  command.option("--hosts", "FILE", arguments.hosts, "Show where the shards would run on these hosts");
  command.option("--nodes", "N", arguments.nodes, "Show where they would run on N hosts of this machine");
  CLI::Option* format =
      command.choice("--format", {"text", "json", "dot", "svg"}, arguments.format, "Text (default), JSON or a picture");
  command.waiting();
  command.skipping();
  CLI::Option* code = command.flag("--code", arguments.code, "Print the generated C instead")->excludes(format);
  command
      .option("--after", "PASS", arguments.after,
              "Print the planner's graph after a pass instead; `check` is the first")
      ->excludes(format, code);
  command.calls(plan);
}

void add_verify(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "verify", "Test sharded runs against the reference and expected values, under faults",
                  "store.clv --expect replies.csv --nodes 3 --fault 'kill:replicas[1]@5000'");
  command.program();
  command.planning();
  command.option("--shards", "N,...", arguments.shards, "The counts to try (default: 1,2,5); LOCATION=N fixes one");
  CLI::Option* expect = command.option("--expect", "[NAME=]FILE", arguments.expected,
                                       "An output, or a let, must have the values of this file");
  command.flag("--update", arguments.update, "Write those files instead, if all the runs pass")->needs(expect);
  command.faults();
  CLI::Option* crashes = command.option("--crashes", "N", arguments.crashes,
                                        "Also kill a worker N times, and resume on another shard count after each");
  command.option("--seed", "S", arguments.seed, "Decides where those crashes fall (default: random)")->needs(crashes);
  command.skipping();
  command.option("--junit", "FILE", arguments.junit, "Write the results as JUnit XML");
  command.threads();
  command.running();
  command.launcher();
  command.calls(verify);
}

void add_bench(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "bench", "Time several shard counts, name the bottleneck and recommend a count",
                  "stations.clv --in readings.csv --shards 1,2,4 --format html > bench.html");
  command.program();
  command.planning();
  command.taps();
  command.option("--shards", "[LOCATION=]N,...", arguments.shards,
                 "The counts to time (default: 1,2,4,8); a single count fixes others");
  CLI::Option* forecast = command.option("--forecast", "N,...", arguments.forecast,
                                         "Larger counts whose CPU times to predict without running them");
  CLI::Option* slots = command.option("--slots", "N", arguments.slots,
                                      "Share N workers among the locations, even with fewer cores here");
  slots->excludes(forecast);
  CLI::Option* live =
      command.flag("--live", arguments.live, "Replay the inputs as live sources, for the highest rate and the latency");
  live->excludes(forecast, slots);
  command.until_end()->needs(live);
  command.option("--repeats", "N", arguments.repeats,
                 "Timed runs at each count (default: 5), or with --live, tries at a rate (default: 2)");
  command.choice("--format", {"text", "json", "html"}, arguments.format,
                 "Tables (default), JSON or a page with charts");
  command.threads();
  command.running();
  command.launcher();
  command.calls(bench);
}

void add_deploy(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "deploy", "Write a Slurm batch script or Kubernetes manifests that run a program",
                  "stations.clv --to slurm --nodes 4 --in readings.csv --out summary.csv > job.sh");
  command.job();
  command.remote();
  command.pass_on();
  command.choice("--to", {"slurm", "kubernetes"}, arguments.scheduler, "The scheduler")->required();
  command.option("--nodes", "N", arguments.nodes, "How many Slurm nodes, or worker pods");
  command.option("--image", "IMAGE", arguments.image, "For Kubernetes: an image built from Cleave's Containerfile");
  command.flag("--private-volume", arguments.private_volume,
               "For Kubernetes: only the launcher mounts the volume, and serves the workers");
  command.calls(deploy);
}

void add_state(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "state", "List the operators of a checkpoint, or write the state of one scan as rows",
                  "saved totals --out totals.parquet");
  CLI::Option* stream = command.saved_stream();
  command.option("--out", "SINK", arguments.outputs, "Where the rows go (default: standard output)")->needs(stream);
  command.option("--scan", "N", arguments.scan, "Which of the stream's scans, from 1")->needs(stream);
  command.choice("--format", {"text", "json"}, arguments.format, "Text (default) or JSON");
  command.calls(state);
}

void add_worker(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "worker", "Be one shard, or run the shards of one host; the launchers start these",
                  "--join launcher.example.org:7400 --host 0");
  CLI::Option* join = command.option("--join", "HOST:PORT", arguments.join, "Serve this launcher as one of its hosts");
  CLI::Option* host = command.option("--host", "N", arguments.host, "Which of its hosts this is, from 0");
  join->needs(host);
  host->needs(join);
  launch::Invitation& invitation = arguments.invitation;
  const std::array of_shard{
      command.option("--number", "N", invitation.number, "Be this shard, from 0"),
      command.option("--workers", "N", invitation.workers, "How many shards the run has")
          ->check(CLI::Range(std::size_t{1}, api::max_shards).description("")),
      command.option("--memory", "NAME", invitation.memory, "The memory that the shard shares with its parent")};
  for (CLI::Option* option : of_shard) {
    option->excludes(join);
    for (CLI::Option* other : of_shard) {
      if (other != option) option->needs(other);
    }
  }
  command.calls([](const Arguments& given) {
    if (given.invitation.workers != 0) launch::serve(given.invitation);
    if (given.join.empty()) throw ProgramError("error: --join or --number is required; see `cleave worker --help`");
    launch::serve_host(given.join, given.host);
  });
}

void add_completion(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "completion", "Print the script with which a shell completes these commands",
                  "bash > ~/.local/share/bash-completion/completions/cleave");
  command.choice("SHELL", {"bash", "zsh", "fish"}, arguments.shell, "The shell")->required();
  command.calls([](const Arguments& given) { print(completion_script(given.shell)); });
}

void add_manual(CLI::App& app, Arguments& arguments) {
  Command command(app, arguments, "manual", "Print the manual page of these commands, for `man`", "| man -l -");
  command.calls([&app](const Arguments& /*given*/) { print(manual_page(usage_of(app))); });
}

}  // namespace

void add_commands(CLI::App& app, Arguments& arguments) {
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "cleave " CLEAVE_VERSION, "Print the version");
  app.footer(
      "Example:\n  cleave run examples/sensors.clv --shards 4\n\n`cleave COMMAND --help` lists a command's options.");
  app.require_subcommand(0, 1);
  app.formatter(help_formatter());
  for (const auto add : {add_run, add_check, add_schema, add_plan, add_verify, add_bench, add_deploy, add_state,
                         add_worker, add_completion, add_manual}) {
    add(app, arguments);
  }
}

}  // namespace cleave::cli
