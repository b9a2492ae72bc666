#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <iostream>

#include "common/text.h"
#include "common/version.h"
#include "common/wire/descriptors.h"
#include "tools/cli/commands.h"
#include "tools/cli/keys.h"
#include "tools/cli/typed_name.h"
#include "tools/completion/commands.h"
#include "tools/doctor/commands.h"
#include "tools/intervene/commands.h"
#include "tools/keep/commands.h"
#include "tools/offline/commands.h"
#include "tools/pools/commands.h"
#include "tools/report/commands.h"
#include "tools/shadow/commands.h"
#include "tools/simulate/command.h"
#include "tools/usage/commands.h"
#include "tools/whatif/commands.h"

namespace tidewater::cli {
namespace {

using Command = std::function<Result<int>()>;

CLI::Option* add_duration(CLI::App& command, const std::string& name, const std::string& help,
                          const std::function<void(Duration)>& take) {
  const auto parse = [name, take](const std::string& text) {
    const auto duration = parse_duration(text);
    if (!duration) throw CLI::ValidationError(name, duration.error().message);
    take(*duration);
  };
  return command.add_option_function<std::string>(name, parse, help)->type_name("TIME");
}

// CLI11's own conversion would take 010 for 8.
void add_count(CLI::App& command, const std::string& help, int64_t& count) {
  const auto parse = [&count](const std::string& text) {
    const auto number = parse_integer(text);
    if (!number) throw CLI::ValidationError("N", fmt::format("\"{}\" is not a whole number", printable(text)));
    count = *number;
  };
  command.add_option_function<std::string>("N", parse, help)->type_name("")->required();
}

// On the program itself, so that they may stand before or after the command, as with kubectl.
void add_common_options(CLI::App& app, Invocation& invocation) {
  Source& source = invocation.source;
  const auto add = [&app](const char* name, const char* type, std::string& value, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->capture_default_str();
  };
  app.add_option_function<std::string>(
         "-o,--output", [&invocation](const std::string& format) { invocation.json = to_lower(format) == "json"; },
         "table or json")
      ->check(CLI::IsMember({"table", "json"}, CLI::ignore_case).description(""))
      ->type_name("FORMAT");
  add("--kubeconfig", "FILE", source.kubeconfig, "Instead of $KUBECONFIG or ~/.kube/config");
  add("--context", "NAME", source.context, "The kubeconfig's context");
  add("-n,--namespace", "NAME", invocation.only_namespace, "The namespace of workloads and pods");
  add("--tidewater-namespace", "NAME", source.tidewater_namespace, "Where Tidewater is installed");
  auto* server = add("--server", "URL", source.server, "Ask this coordinator, not through the API server");
  add("--token-file", "FILE", source.token_file, "A token of tidewater-viewer, instead of requesting one");
  app.add_flag("--insecure-skip-tls-verify", source.insecure, "Accept any certificate at --server")->needs(server);
  add("--history", "DIR", source.history, "Use this history or bundle on disk, with no cluster")->excludes(server);
}

// The commands, and the values of their options.
class Menu {
 public:
  Menu(CLI::App& app, const Invocation& invocation) : app_(app), invocation_(invocation) {
    add_looking();
    add_pools();
    add_why();
    add_timeline();
    add_comparing();
    add_trying();
    add_replay();
    add_simulate();
    add_keys();
    add_moving();
    add_untaint();
    add_holding();
    add_keeping();
    add_completion();
  }

  const Command& chosen() const { return chosen_; }

 private:
  CLI::App& add(const char* group, const char* name, const char* help, const Command& command) {
    return *app_.add_subcommand(name, help)
                ->group(group)
                ->footer("`tidewater --help` lists the options of all commands, such as -o json and -n NAME.")
                ->callback([this, command] { chosen_ = command; });
  }

  static CLI::Option* add_files(CLI::App& command, std::vector<std::string>& files) {
    return command.add_option("-f,--filename", files, "Kubernetes objects, as YAML or JSON; - for standard input")
        ->type_name("FILE");
  }

  // Returns that of the files.
  CLI::Option* add_plan_options(CLI::App& command) {
    CLI::Option* files = add_files(command, plan_.files);
    command.add_option("--config", plan_.config, "A coordinator's configuration, for its pools and settings")
        ->type_name("FILE")
        ->needs(files);
    command.add_option("--now", plan_.now, "In RFC 3339; the present by default")->type_name("TIME")->needs(files);
    return files;
  }

  void add_looking() {
    add("Look", "status", "Each workload and pool, with its reason, and any problems",
        [this] { return show_status(invocation_); });
    add("Look", "doctor", "Check the installation, and name the fix for each fault",
        [this] { return run_doctor(invocation_); });
    CLI::App& top = add("Look", "top", "What nodes, pods or volumes use, with throttling and time until full",
                        [this] { return show_top(invocation_, top_); });
    top.add_option("WHAT", top_.of, "nodes, pods or volumes")->type_name("")->required();
    top.add_option("--sort-by", top_.sort_by, "cpu, memory, throttling or name; for volumes, used or name")
        ->type_name("FIELD");
    top.add_flag("--containers", top_.containers, "A row for each container of each pod");
    CLI::App& sizing = add("Look", "sizing", "Each container's use beside its requests and limits, with a suggestion",
                           [this] { return show_sizing(invocation_, period_, names_); });
    sizing.add_option("NAME", names_, "Only this container or owner, such as deployment/coredns")->type_name("");
    add_period(sizing, period_, "a week");
  }

  static void add_period(CLI::App& command, Period& period, const std::string& usual_start) {
    command.add_option("--since", period.since, "A time, or how long ago; " + usual_start)->type_name("TIME");
    command.add_option("--until", period.until, "A time, or how long ago; the present")->type_name("TIME");
  }

  void add_why() {
    CLI::App& why =
        add("Understand", "why", "Why a pod waits, a node stays, or a pool, claim or workload has its size", [this] {
          return plan_.files.empty() ? show_why(invocation_, subject_, at_)
                                     : show_why_in_files(invocation_, subject_, plan_);
        });
    why.add_option("SUBJECT", subject_,
                   "pod/NAME, node/NAME, pool/NAME, pvc/NAME, or a workload such as deployment/api")
        ->type_name("")
        ->required();
    why.add_option_function<std::string>(
           "--at", [this](const std::string& text) { at_ = text; }, "A time, or how long ago; the present")
        ->type_name("TIME")
        ->excludes(add_plan_options(why));
  }

  void add_timeline() {
    CLI::App& events = add("Understand", "timeline", "What was done, or would have been, and why",
                           [this] { return show_timeline(invocation_, timeline_); });
    events.add_option("SUBJECT", timeline_.subjects, "Only these, spelled as for why; or coordinator")->type_name("");
    add_period(events, timeline_.period, "an hour, or with --history everything");
    events.add_option("--kind", timeline_.kinds, "action, other-writer, configuration, failover, gap, problem, reason")
        ->type_name("KIND,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    events.add_flag("-f,--follow", timeline_.follow, "Go on to print events as they happen");
    events.add_flag("--all", timeline_.all, "Also each change in the reason for doing nothing, and HPAs in shadow");
  }

  void add_comparing() {
    add_period(add("Understand", "shadow", "What Tidewater would have done, beside what the stock autoscalers did",
                   [this] { return show_shadow(invocation_, period_); }),
               period_, "all of the journal");
    CLI::App& report = add("Understand", "report", "Write a page with plots of load, replicas, nodes and cost",
                           [this] { return write_report(invocation_, period_, out_); });
    report.add_option("--out", out_, "The HTML file to write")->type_name("FILE")->required();
    add_period(report, period_, "all of the history");
  }

  void add_replay() {
    CLI::App& replay = add("Try", "replay", "Run the history again: to check it, or under other settings", [this] {
      return verify_ ? verify_replay(invocation_, what_if_.period) : show_what_if(invocation_, what_if_);
    });
    CLI::Option* verify = replay.add_flag("--verify", verify_, "Check that the journal gives the recorded decisions");
    replay.add_option("--set", what_if_.assignments, "A field of the scalers' spec, or a key of the configuration")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false)
        ->excludes(verify);
    replay.add_option("SUBJECT", what_if_.subjects, "The workloads whose scalers --set changes; all")
        ->type_name("")
        ->excludes(verify);
    add_period(replay, what_if_.period, "all of the journal");
  }

  void add_keeping() {
    CLI::App& history = *app_.add_subcommand("history", "What is recorded, and a copy of it")->group("Keep");
    history.require_subcommand(1);
    history.add_subcommand("info", "What each replica holds, and its size")->callback([this] {
      chosen_ = [this] { return show_history_info(invocation_); };
    });
    CLI::App& copy = *history.add_subcommand("export", "Copy it to a bundle, which --history opens anywhere");
    copy.callback([this] { chosen_ = [this] { return export_history(invocation_, period_, out_); }; });
    copy.add_option("--out", out_, "The folder to make")->type_name("DIR")->required();
    add_period(copy, period_, "all of the history");
  }

  void add_hold_options(CLI::App& command) {
    add_duration(command, "--for", "How long; 1h", [this](Duration wanted) { hold_.duration = wanted; });
    command.add_option("--reason", hold_.reason, "For whoever finds it");
  }

  void add_pools() {
    CLI::App& pools = add("Look", "pools", "Each node pool, its size and what it is doing; or scale one",
                          [this] { return run_pools(); });
    scale_ = pools.add_subcommand("scale", "Hold a pool at N nodes, or with --direct grow it to N")->group("Commands");
    scale_->add_option("NAME", hold_.subject, "The pool")->type_name("")->required();
    add_count(*scale_, "The count of nodes", hold_.replicas);
    add_hold_options(*scale_);
    for (CLI::App* command : {&pools, scale_}) {
      command->add_flag("--direct", direct_, "Ask the clouds themselves, with your own credentials and no coordinator");
      command->add_option("--config", direct_config_, "A coordinator's configuration, for --direct")->type_name("FILE");
    }
  }

  Result<int> run_pools() {
    if (direct_ == direct_config_.empty()) return fail(ErrorKind::Invalid, "--direct and --config FILE go together");
    if (!scale_->parsed()) return direct_ ? show_pools_directly(invocation_, direct_config_) : show_pools(invocation_);
    const std::string name = hold_.subject.substr(hold_.subject.starts_with("pool/") ? std::strlen("pool/") : 0);
    hold_.subject = "pool/" + name;
    if (!direct_) return pin(invocation_, hold_);
    if (scale_->count("--for") + scale_->count("--reason") > 0) {
      return fail(ErrorKind::Invalid, "--direct sets the size once, and holds nothing; leave out --for and --reason");
    }
    return scale_pool_directly(invocation_, direct_config_, name, hold_.replicas);
  }

  void add_trying() {
    CLI::App& demo = add("Try", "demo", "Watch it scale a simulated cluster",
                         [this] { return run_demo(invocation_, demo_duration_); });
    add_duration(demo, "--duration", "How long to run; 40s", [this](Duration wanted) { demo_duration_ = wanted; });
    CLI::App& plan = add("Try", "plan", "What it would do now, with objects from files",
                         [this] { return show_plan(invocation_, plan_); });
    add_plan_options(plan)->required();
    add_files(add("Try", "validate", "Check scalers and configuration in files",
                  [this] { return validate_files(invocation_, files_); }),
              files_)
        ->required();
  }

  void add_simulate() {
    SimulateOptions& options = simulate_;
    options.show_progress = isatty(STDERR_FILENO) == 1;
    CLI::App& command = add("Try", "simulate", "Run a load trace under Tidewater and under the stock HPA",
                            [this] { return simulate_trace(invocation_, simulate_); });
    command.add_option("--trace", options.trace, "CSV, with a time column and a value column")
        ->type_name("FILE")
        ->required();
    add_files(command, options.files);
    command.add_option("--set", options.assignments, "A field under the scaler's spec")->type_name("KEY=VALUE");
    command.add_option("--cores-per-unit", options.cores_per_unit, "The CPU that a value of 1 stands for; 1")
        ->type_name("X");
    add_duration(command, "--pod-start", "From a pod's creation until it serves; 5s",
                 [&options](Duration time) { options.pod_start = time; });
    add_duration(command, "--node-start", "Let nodes run out, and take this long from order to Ready",
                 [&options](Duration time) { options.node_start = time; });
    command.add_option("--node-cores", options.node_cores, "What such a node offers to pods; 4")->type_name("X");
    command.add_option("--headroom", options.headroom, "Cores, or a share such as 20%, for Tidewater to keep free")
        ->type_name("AMOUNT");
    add_duration(command, "--score-after", "Leave the start of the trace out of the figures",
                 [&options](Duration time) { options.score_after = time; });
    command.add_option("--time-column", options.time_column, "Its name, or its number from 1")->type_name("COLUMN");
    command.add_option("--value-column", options.value_column, "Its name, or its number from 1")->type_name("COLUMN");
    command.add_option("--time-format", options.time_format, "As for strptime, such as %d/%m/%Y %H:%M")
        ->type_name("FORMAT");
    command.add_option("--decimal-mark", options.decimal_mark, "The . or , where a number such as 1,234 is ambiguous")
        ->type_name("MARK");
    command.add_flag("--count-rows", options.count_rows, "Each row is an event; the load is the events a second");
  }

  void add_keys() {
    CLI::App& keys =
        add("Move in", "keys", "Print a Secret with new keys for the agents and coordinators; or rotate them",
            [this] { return rotate_->parsed() ? rotate_keys(invocation_, keys_) : print_keys(invocation_, keys_); });
    rotate_ =
        keys.add_subcommand("rotate", "Replace the cluster's keys, with no restart and no gap")->group("Commands");
    add_duration(*rotate_, "--timeout", "For each of its three steps; 10m",
                 [this](Duration wanted) { keys_.timeout = wanted; });
    for (CLI::App* command : {&keys, rotate_}) {
      command->add_option("--secret", keys_.secret, "The Secret's name; tidewater-keys")->type_name("NAME");
    }
  }

  void add_untaint() {
    CLI::App& command =
        add("Move in", "untaint", "Take Tidewater's taints and cordons off nodes, as after an uninstall",
            [this] { return untaint(invocation_, untaint_); });
    command.add_option("NODE", untaint_.node, "Only this one")->type_name("");
    command.add_flag("--dry-run", untaint_.dry_run, "Only say what would be done");
    command.add_flag("--even-if-terminating", untaint_.even_if_terminating,
                     "Though the cloud may be deleting that node");
  }

  void add_moving() {
    add_files(add("Move in", "import", "Turn today's autoscalers into WorkloadScalers and configuration",
                  [this] { return import_files(invocation_, files_); }),
              files_)
        ->required();
    for (CLI::App* command :
         {&add("Move in", "adopt", "Replace a live HPA by a WorkloadScaler",
               [this] { return adopt(invocation_, move_); }),
          &add("Move in", "release", "Put an adopted HPA back", [this] { return release(invocation_, move_); })}) {
      CLI::Option* name = command->add_option("NAME", move_.subject, "The HPA's name")->type_name("");
      command->add_flag("--all", move_.all, "Every one, or with -n those of that namespace")->excludes(name);
      command->add_flag("--dry-run", move_.dry_run, "Only say what would be done");
    }
  }

  void add_holding() {
    CLI::App& pinning =
        add("Intervene", "pin", "Hold a workload or a pool at a count", [this] { return pin(invocation_, hold_); });
    CLI::App& unpinning = add("Intervene", "unpin", "End a pin", [this] { return unpin(invocation_, hold_.subject); });
    CLI::App& freezing = add("Intervene", "freeze", "Stop scale-in, of a workload, pool or node, or of everything",
                             [this] { return freeze(invocation_, hold_); });
    CLI::App& unfreezing =
        add("Intervene", "unfreeze", "End a freeze", [this] { return unfreeze(invocation_, hold_.subject); });
    for (CLI::App* command : {&pinning, &unpinning, &freezing, &unfreezing}) {
      const bool pins = command == &pinning || command == &unpinning;
      const std::string help = "A scaler's name, or its target, as in deployment/api; pool/NAME";
      command->add_option("SUBJECT", hold_.subject, pins ? help : help + "; node/NAME")->type_name("")->required(pins);
    }
    add_count(pinning, "The count of replicas, or of nodes", hold_.replicas);
    add_hold_options(pinning);
    add_hold_options(freezing);
    freezing.add_flag("--all-directions", hold_.all_directions, "Stop scale-out too");
  }

  void add_completion() {
    CLI::App& command = add("Set up", "completion", "Print the script that completes commands in a shell",
                            [this] { return print_completion_script(invocation_, shell_); });
    command.add_option("SHELL", shell_, "bash, zsh or fish")->type_name("")->required();
  }

  CLI::App& app_;
  const Invocation& invocation_;
  Command chosen_;
  std::string shell_;
  TopOptions top_;
  std::vector<std::string> names_;
  TimelineOptions timeline_;
  Duration demo_duration_ = 40s;
  std::string subject_;
  std::optional<std::string> at_;
  PlanOptions plan_;
  std::vector<std::string> files_;
  SimulateOptions simulate_;
  KeyOptions keys_;
  CLI::App* rotate_ = nullptr;
  MoveOptions move_;
  UntaintOptions untaint_;
  HoldOptions hold_;
  CLI::App* scale_ = nullptr;
  bool direct_ = false;
  std::string direct_config_;
  Period period_;
  std::string out_;
  bool verify_ = false;
  WhatIfOptions what_if_;
};

int run(int argc, char** argv) {
  Invocation invocation{.out = std::cout,
                        .err = std::cerr,
                        .colour = isatty(STDOUT_FILENO) == 1 && std::getenv("NO_COLOR") == nullptr,
                        .shows_progress = isatty(STDERR_FILENO) == 1};
  CLI::App app("Shows what the Tidewater autoscaler sees, did and why.", typed_name());
  app.get_formatter()->column_width(42);
  app.set_version_flag("--version", fmt::format("tidewater {}", version()));
  app.fallthrough()->require_subcommand(0, 1);
  add_common_options(app, invocation);

  Menu menu(app, invocation);
  if (answer_completion(app, std::span(argv, argc), std::cout)) return 0;
  const TypedHints in_errors(std::cerr);
  std::optional<TypedHints> in_output(std::in_place, std::cout);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!menu.chosen()) {
    std::cerr << app.help();
    return 2;
  }
  if (invocation.json || app.got_subcommand("import")) in_output.reset();  // Data stays as it is.
  const Result<int> status = menu.chosen()();
  if (status) return *status;
  std::cerr << typed_name() << ": " << printable(status.error().message) << '\n';
  return status.error().kind == ErrorKind::Invalid ? 2 : 1;
}

}  // namespace
}  // namespace tidewater::cli

int main(int argc, char** argv) {
  tidewater::wire::raise_descriptor_limit();  // Each table file of a history is held open.
  try {
    return tidewater::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tidewater: out of memory; give it less input, or more memory\n";
    return 1;
  } catch (const std::exception& error) {
    std::cerr << "tidewater: " << tidewater::printable(error.what()) << '\n';
    return 1;
  }
}
