#include <sys/resource.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "sandbox/host/daemon.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/inside/exec_server.h"
#include "sandbox/inside/exec_worker.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr FlagSpec cwd_flag{"cwd", "DIR", "start in this folder of the sandbox (default: its workspace)"};

ExecRequest request_as_asked(const Arguments& arguments, Strings argv) {
  const std::string folder = arguments.value("cwd").value_or(".");
  if (folder.empty()) fail(Status::usage, "--cwd is empty; name a folder in the sandbox, or leave it out");
  return {.command = {std::move(argv), {}, folder}};
}

Outcome run_in_foreground(Lease& lease, ExecRequest request, bool has_input) {
  Streams streams = Streams::standard();
  if (has_input) request.terminal_size = own_terminal_size();
  if (!has_input) streams.in = -1;
  const Outcome outcome = lease.run_command(std::move(request), streams);
  if (outcome.kind == Outcome::Kind::timed_out)
    say(text("timed out after {}; raise --timeout to allow more",
             show_duration(lease.sandbox().policy.timeout.value_or(Duration{}))));
  return outcome;
}

int exec_in_sandbox(const Arguments& arguments) {
  const std::string& name = arguments.operand(0, "a sandbox");
  if (arguments.rest.empty())
    fail(Status::usage, "name a command after --, as in `hive-launch sandbox exec {} -- make test`", name);
  const ExecRequest request = request_as_asked(arguments, arguments.rest);
  Lease lease = Lease::acquire(name, arguments.flags);
  return run_in_foreground(lease, request, !arguments.has("no-stdin")).status;
}

bool agrees_to_save(const Sandbox& sandbox) {
  return is_confirmed(text("Stop {} and save it as the snapshot of {}?", sandbox.name, sandbox.environment));
}

int open_shell(const Arguments& arguments) {
  const std::string& name = arguments.operand(0, "a sandbox");
  const Sandbox wanted = describe_sandbox(name, arguments.flags);
  const bool can_save = !wanted.environment.empty() && provider_for(wanted.provider)->uses_tree();
  if (arguments.has("save") && !can_save)
    fail(Status::usage, "--save needs an --environment on the jail or a container");
  const ExecRequest request = request_as_asked(arguments, interactive_shell());
  Lease lease = Lease::acquire(name, arguments.flags);
  if (arguments.has("cwd")) {
    // Later on, a folder that cannot be entered would pass for the status of the shell's last command.
    const ExecRequest trial = request_as_asked(arguments, {"sh", "-c", ":"});
    if (const int status = lease.run(trial, {-1, into(STDERR_FILENO), into(STDERR_FILENO)}).status)
      return status;
  }
  const auto [kind, status] = run_in_foreground(lease, request, true);
  // An interactive shell exits with the status of its last command, so a nonzero status is no failure there.
  if (kind == Outcome::Kind::timed_out || (status != 0 && own_terminal_size().empty())) {
    if (arguments.has("save")) say("the shell failed, so nothing was saved");
    return status;
  }
  if (arguments.has("save") || (can_save && !wanted.evolving && agrees_to_save(wanted))) save_sandbox(name);
  return status;
}

template <void (*Act)(const std::string&)>
int on_each(const Arguments& arguments) {
  std::ignore = arguments.operand(0, "a sandbox");
  for (const auto& name : arguments.operands) stored_sandbox(name);
  for (const auto& name : arguments.operands) Act(name);
  return 0;
}

int make_spare(const Arguments& arguments) {
  constexpr int lowest_priority = 19;
  ::setpriority(PRIO_PROCESS, 0, lowest_priority);
  const Strings& words = arguments.rest;
  Snapshots(
      {.provider = provider_names.parse(words.at(1)), .environment = words.at(0), .tenant = words.at(2)})
      .make_spare();
  return 0;
}

}  // namespace

std::vector<FlagSpec> sandbox_flags() {
  return {
      {"provider", "P", "jail (default), container or kubernetes"},
      {"environment", "E", "make the sandbox from this one of the config's environments"},
      {"tenant", "T", "use this tenant's own snapshot"},
      {"idle-timeout", "DURATION", "release the sandbox after this long without a command (default: 10m)"},
      {"deadline", "DURATION", "release it after this long in any case, or none"},
      {"auto-extend", "", "renew the deadline on activity in its second half"},
      {"persist", "", "keep it running after the agent that started it"}};
}

std::vector<FlagSpec> acquiring_flags() {
  std::vector<FlagSpec> flags = sandbox_flags();
  append(flags, policy_flags());
  std::erase_if(flags, [](const FlagSpec& flag) { return flag.name == "workspace"; });
  return flags;
}

std::vector<Subcommand> sandbox_commands() {
  std::vector<FlagSpec> shell_flags{
      {"save", "", "on close, make it its environment's snapshot without asking"}, cwd_flag};
  std::vector<FlagSpec> exec_flags{
      cwd_flag, {"no-stdin", "", "give the command no input and no terminal; -n is short for this"}};
  append(exec_flags, acquiring_flags());
  append(shell_flags, acquiring_flags());
  return {{"sandbox exec", "NAME [OPTIONS] -- COMMAND...",
           "run a command in a named sandbox, which is made or started as needed", 1, true, exec_flags,
           exec_in_sandbox},
          {"sandbox shell", "NAME [OPTIONS]", "open a shell in it", 1, false, shell_flags, open_shell},
          {"sandbox release",
           "NAME...",
           "stop it, and keep its files",
           SIZE_MAX,
           false,
           {config_flag},
           on_each<release_sandbox>},
          {"sandbox destroy",
           "NAME...",
           "stop it, and remove its files",
           SIZE_MAX,
           false,
           {config_flag},
           on_each<destroy_sandbox>},
          {.name = daemon_command,
           .max_operands = 1,
           .run = [](const Arguments& given) { return run_sandbox_daemon(given.operand(0, "a sandbox")); }},
          {.name = exec_server_command, .run = [](const Arguments& /*given*/) { return run_exec_server(); }},
          {.name = exec_worker_command,
           .run = [](const Arguments& /*given*/) { return run_exec_worker_on_stdio(); }},
          {.name = spare_command, .takes_rest = true, .run = make_spare}};
}

}  // namespace hive
