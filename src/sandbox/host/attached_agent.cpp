#include "sandbox/host/attached_agent.h"

#include <sys/prctl.h>

#include "boundary/ca_files.h"
#include "checkpoint/run_checkpoint.h"
#include "policy/load.h"
#include "probes/host.h"
#include "run/control_client.h"
#include "run/run.h"
#include "sandbox/host/attach_point.h"
#include "sandbox/host/kept_secrets.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/status.h"
#include "support/json.h"
#include "support/units.h"

namespace hive {
namespace {

int run_agent(Lease& lease, Request& request) {
  const CheckpointPolicy checkpoints = request.policy.checkpoint;
  request.policy = with_kept_secrets(lease.sandbox());
  request.policy.checkpoint = checkpoints;
  request.policy.workspace = lease.sandbox().tree() / "workspace";
  request.mode = lease.sandbox().provider == ProviderKind::jail ? Mode::jail : Mode::container;
  request.profile = Profile::for_sandbox(lease.sandbox().tree() / "home", {});
  request.profile.sandbox_name = lease.sandbox().name;
  // The sandbox's run would no longer answer us once we are closed to tracing.
  const std::vector<Grant> grants = grants_in_sandbox(user_folders(request.env), lease.sandbox().name);
  const GitAccess stored_access = request.policy.git.access;
  for (const Grant& grant : grants) {
    if (grant.concerns_git()) apply_git_grant(grant, request.policy);
  }
  if (stored_access == GitAccess::none && request.policy.git.access != GitAccess::none)
    read_git_sections(request.policy, request.env);
  auto [point, listener] = open_attach_point(lease);
  Host host(request.own_env, ProbeCache::Use::read_write);
  const Plan plan = decide_attached_agent(request, host, point);

  // We hold the real keys.
  check(::prctl(PR_SET_DUMPABLE, 0), "close the launcher to tracing");
  auto checkpoint = plan.checkpoint ? std::optional<RunCheckpoint>(*plan.checkpoint) : std::nullopt;
  if (checkpoint) checkpoint->begin();
  Run run(request, plan, {});
  // The proxy expects a channel to init after its first listener. This agent has no init of its own.
  auto no_init = Channel::pair();
  std::vector<Fd> listeners;
  listeners.push_back(std::move(listener));
  listeners.push_back(no_init.second.release());
  run.attach_network(std::move(listeners));
  FileContents files = plan.inside_files;
  if (const auto certificate = run.await_certificate())
    files.merge(ca_file_contents(plan.ca_files.value(), *certificate));
  run.announce_ready();
  for (const Grant& grant : grants) {
    if (!grant.concerns_git()) run.apply_grant(grant);
  }
  const RunResult result = run.serve_during([&]() -> RunResult {
    const Outcome outcome =
        lease.run_command({.command = plan.command, .files = files, .terminal_size = own_terminal_size()},
                          Streams::standard(), request.backend->name);
    if (outcome.kind == Outcome::Kind::timed_out)
      return TimedOut{request.policy.timeout.value_or(Duration{})};
    return Exited{outcome.status};
  });
  run.close_network();
  if (checkpoint) {
    checkpoint->end();
    checkpoint->finish();
  }
  run.end(result);
  if (exit_status(result) == exit_code(Status::not_found))
    say(text("if the sandbox lacks {}, list it under its environment's `clis`", request.backend->name));
  return exit_status(result);
}

}  // namespace

int run_attached_agent(const std::string& name, const Flags& flags, Request request) {
  const Sandbox wanted = describe_sandbox(name, flags);
  if (wanted.provider == ProviderKind::kubernetes) {
    fail(Status::refused,
         "on kubernetes no proxy keeps an agent's keys outside; use `hive-launch sandbox exec {} --env KEY "
         "-- {}` to let one in",
         name, request.backend->binary);
  }
  if (request.mode != Mode::automatic &&
      mode_names.name(request.mode) != provider_names.name(wanted.provider))
    fail(Status::usage, "the sandbox {} has the provider {}; leave out the mode", name,
         provider_names.name(wanted.provider));
  Lease lease = Lease::acquire(name, flags, Lease::Use::agent);
  const int status = run_agent(lease, request);
  // The daemon would release it once we are gone, but then nobody would hear how the save went.
  const Json now = sandbox_status(lease.sandbox());
  if (now.value("callers", 0) == 1 && !now.value("persist", true)) release_sandbox(name);
  return status;
}

}  // namespace hive
