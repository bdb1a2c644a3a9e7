#include "boundary/launch.h"

#include "boundary/common/prepare.h"
#include "boundary/container/container.h"
#include "boundary/git/guard.h"
#include "boundary/home/logins.h"
#include "boundary/jail/jail.h"
#include "boundary/native/native.h"
#include "probes/host.h"
#include "support/files.h"

namespace hive {
namespace {

std::unique_ptr<Boundary> boundary_for(const Plan& plan) {
  if (plan.container) return container_boundary(plan);
  return plan.jail ? jail_boundary(plan) : native_boundary(plan);
}

Duties duties_for(const Plan& plan, Boundary& boundary) {
  Duties duties;
  duties.push_back(guard_repositories(plan.repositories));
  if (plan.home) duties.push_back(share_logins(*plan.home));
  boundary.add_duties(duties);
  if (plan.run_folder) duties.push_back(remove_afterwards(*plan.run_folder));
  return duties;
}

void say_warnings(const Plan& plan) {
  for (const auto& warning : plan.warnings) say(warning);
}

std::optional<int> conduct(const Plan& plan, Boundary& boundary, Warden& warden) {
  Supervisor supervisor(boundary.shares_terminal());
  warden.watch(boundary.start(supervisor));
  const Channel& keeper = boundary.connect(supervisor);
  if (const auto failure = supervisor.await_ready(keeper)) throw NotStarted(*failure);
  warden.await_start();
  // Only now is it certain that this plan is the one that runs.
  say_warnings(plan);
  return supervisor.supervise(keeper, plan.timeout);
}

int carry_out(const Plan& plan) {
  prepare(plan);
  if (plan.mode == Mode::local && !plan.timeout && plan.repositories.work_folders.empty()) {
    say_warnings(plan);
    exec(plan.command);
  }
  const auto boundary = boundary_for(plan);
  Warden warden(duties_for(plan, *boundary));
  std::optional<int> status;
  try {
    if (plan.run_folder) make_private_folder(*plan.run_folder);
    status = conduct(plan, *boundary, warden);
  } catch (...) {
    boundary->stop(false);
    throw;
  }
  boundary->stop(status.has_value() && status != exit_code(Status::timed_out));
  if (!status) say("the boundary's first process ended unexpectedly, and the agent with it");
  return warden.finish() && status ? *status : exit_code(Status::boundary_failed);
}

}  // namespace

int launch(const Request& request) {
  Host hopeful(request.env, ProbeCache::Use::read_write, Host::Manner::hopeful);
  const Plan first = decide(request, hopeful);
  try {
    return carry_out(first);
  } catch (const NotStarted&) {
    // Nothing ran and nothing was promised. Fresh probes give the refusal, or the plan, that `plan` would.
    Host thorough(request.env, ProbeCache::Use::read_write);
    const Plan second = decide(request, thorough);
    const auto engine_of = [](const Plan& plan) {
      return plan.container ? plan.container->engine_argv : Strings{};
    };
    if (second.confinement == first.confinement && engine_of(second) == engine_of(first)) throw;
    return carry_out(second);
  }
}

}  // namespace hive
