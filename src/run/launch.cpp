#include "run/launch.h"

#include <sys/prctl.h>

#include "boundary/common/prepare.h"
#include "boundary/container/container.h"
#include "boundary/git/guard.h"
#include "boundary/home/logins.h"
#include "boundary/jail/jail.h"
#include "boundary/native/native.h"
#include "probes/host.h"
#include "run/log.h"
#include "run/proxy_process.h"
#include "support/files.h"

namespace hive {
namespace {

std::unique_ptr<Boundary> boundary_for(const Plan& plan, std::optional<ForkedKeeper> early) {
  if (plan.container) return container_boundary(plan);
  return plan.jail ? jail_boundary(plan, std::move(early)) : native_boundary(plan);
}

Duties duties_for(const Plan& plan, Boundary& boundary) {
  Duties duties;
  duties.push_back(guard_repositories(plan.repositories));
  if (plan.home && !plan.home->logins.empty()) duties.push_back(share_logins(*plan.home));
  boundary.add_duties(duties);
  if (plan.run_folder) duties.push_back(remove_afterwards(*plan.run_folder));
  return duties;
}

void say_warnings(const Plan& plan) {
  for (const auto& warning : plan.warnings) say(warning);
}

int conduct(const Plan& plan, Boundary& boundary, std::optional<Warden>& warden, std::optional<RunLog>& log) {
  const auto start_warden = [&] { warden.emplace(duties_for(plan, boundary), boundary.can_leash()); };
  // The warden must be there before anything that it would have to remove. Otherwise the slower keeper goes
  // first.
  if (plan.run_folder || (plan.jail && !plan.jail->cgroups.empty())) start_warden();
  if (plan.run_folder) make_private_folder(*plan.run_folder);
  Supervisor supervisor(boundary.shares_terminal());
  const Child& first_process = boundary.start(supervisor);
  if (!warden) start_warden();
  warden->watch(first_process);
  // We hold the real keys. Only now, because a child that inherited this could not map its user.
  check(::prctl(PR_SET_DUMPABLE, 0), "close the launcher to tracing");
  log.emplace(plan);
  const Channel& keeper = boundary.connect(supervisor);
  std::vector<Fd> listeners = supervisor.await_ready(keeper);
  std::optional<ProxyProcess> proxy;
  if (plan.proxy) proxy.emplace(*plan.proxy, std::move(listeners), log->fd());
  const Fd leash = warden->await_start();
  // Only now is it certain that this plan is the one that runs.
  say_warnings(plan);
  const auto status = supervisor.supervise(keeper, leash, plan.timeout, proxy ? &*proxy : nullptr);
  if (proxy) proxy->finish();
  if (!status)
    fail(Status::boundary_failed, "the boundary's first process ended unexpectedly, and the agent with it");
  return *status;
}

RunResult carry_out(const Plan& plan, const EventSink& observer, std::optional<ForkedKeeper> early = {}) {
  prepare(plan);
  std::optional<RunLog> log;
  if (plan.mode == Mode::local && !plan.timeout && plan.repositories.work_folders.empty()) {
    log.emplace(plan);
    say_warnings(plan);
    exec(plan.command);
  }
  const auto boundary = boundary_for(plan, std::move(early));
  std::optional<Warden> warden;
  if (observer) observer(RunStarted{&plan});
  if (observer) observer(BoundaryReady{plan.confinement});
  int status = exit_code(Status::boundary_failed);
  try {
    status = conduct(plan, *boundary, warden, log);
  } catch (...) {
    boundary->stop(false);
    if (log) log->record_exit(status);
    check(::prctl(PR_SET_DUMPABLE, 1), "prepare for another try");
    throw;
  }
  boundary->stop(status != exit_code(Status::timed_out));
  if (!warden || !warden->finish()) {
    say("the clean-up after the run did not finish; look at the workspace's git hooks and config before you "
        "run git there");
    status = exit_code(Status::boundary_failed);
  }
  if (log) log->record_exit(status);
  if (plan.timeout && status == exit_code(Status::timed_out)) return TimedOut{*plan.timeout};
  return Exited{status};
}

}  // namespace

std::optional<ForkedKeeper> start_early(Mode mode) {
  return mode == Mode::jail ? start_jail_early() : std::nullopt;
}

RunResult launch(const Request& request, const EventSink& observer) {
  return launch(request, observer, start_early(request.mode));
}

RunResult launch(const Request& request, const EventSink& observer, std::optional<ForkedKeeper> early) {
  Host hopeful(request.own_env, ProbeCache::Use::read_write, Host::Manner::hopeful);
  const Plan first = decide(request, hopeful);
  try {
    return carry_out(first, observer, std::move(early));
  } catch (const NotStarted&) {
    // Nothing ran and nothing was promised. Fresh probes give the refusal, or the plan, that `plan` would.
    Host thorough(request.own_env, ProbeCache::Use::read_write);
    const Plan second = decide(request, thorough);
    const auto engine_of = [](const Plan& plan) {
      return plan.container ? plan.container->engine_argv : Strings{};
    };
    if (second.confinement == first.confinement && engine_of(second) == engine_of(first)) throw;
    return carry_out(second, observer);
  }
}

}  // namespace hive
