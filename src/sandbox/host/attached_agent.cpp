#include "sandbox/host/attached_agent.h"

#include <sys/prctl.h>

#include "probes/host.h"
#include "run/log.h"
#include "run/proxy_process.h"
#include "sandbox/host/attach_point.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/lifecycle.h"
#include "sandbox/host/status.h"
#include "support/json.h"
#include "support/units.h"

namespace hive {
namespace {

int run_agent(Lease& lease, Request& request) {
  request.policy = lease.sandbox().policy;
  request.mode = lease.sandbox().provider == ProviderKind::jail ? Mode::jail : Mode::container;
  request.profile = Profile::for_sandbox({}, {});
  auto [room, listener] = open_attach_point(lease);
  Host host(request.own_env, ProbeCache::Use::read_write);
  Plan plan = decide_attached_agent(request, host, room);
  // After the sandbox's own, the operator's copy of the CLI serves.
  if (const auto program =
          request.mode == Mode::jail ? find_program(request.backend->binary, request.env) : std::nullopt)
    plan.command.env.emplace("PATH", text(":{}", program->parent_path()));
  for (const auto& warning : plan.warnings) say(warning);

  check(::prctl(PR_SET_DUMPABLE, 0), "close the launcher to tracing");
  const RunLog log(plan);
  auto no_init = Channel::pair();
  std::vector<Fd> listeners;
  listeners.push_back(std::move(listener));
  listeners.push_back(no_init.second.release());
  ProxyProcess proxy(plan.proxy.value(), std::move(listeners), log.fd());
  proxy.on_ready();
  const Outcome outcome = lease.run_command(
      {.command = plan.command, .files = plan.inside_files, .terminal_size = own_terminal_size()},
      Streams::standard(), request.backend->name);
  proxy.finish();
  log.record_exit(outcome.status);
  if (outcome.status == exit_code(Status::not_found))
    say(text("if the sandbox lacks {}, list it under its environment's `clis`", request.backend->name));
  return outcome.status;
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
  // The holder would do the same once we are gone, but with nobody to hear how the save went.
  const Json now = sandbox_status(lease.sandbox());
  if (now.value("callers", 0) == 1 && !now.value("persist", true)) release_sandbox(name);
  return status;
}

}  // namespace hive
