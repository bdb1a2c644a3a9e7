#include "run/launch.h"

#include <sys/prctl.h>

#include "boundary/container/container.h"
#include "boundary/jail/jail.h"
#include "boundary/native/native.h"
#include "probes/host.h"
#include "run/hooks.h"
#include "run/init.h"
#include "run/prepare.h"
#include "run/supervisor.h"
#include "support/files.h"
#include "support/units.h"
#include "workspace/git_protection.h"

namespace hive {
namespace {

std::unique_ptr<Boundary> boundary_for(const Plan& plan, std::optional<ForkedInit> early) {
  if (plan.container) return container_boundary(plan);
  return plan.jail ? jail_boundary(plan, run_init, std::move(early)) : native_boundary(plan, run_init);
}

// Carries out one plan, under a supervisor.
class Launch {
 public:
  Launch(const Request& request, const Plan& plan, const EventSink& observer, std::optional<ForkedInit> early)
      : request_(request),
        plan_(plan),
        observer_(observer),
        boundary_(boundary_for(plan, std::move(early))),
        hooks_(hooks_for(plan, *boundary_)) {}

  // Throws if the run broke down, after it has cleaned up.
  RunResult carry_out() {
    Supervisor::Ending ending;
    try {
      ending = run_agent();
    } catch (...) {
      boundary_->stop(false);
      const Error error = current_error();
      // What the hooks have prepared must be undone.
      start_cleanup();
      if (run_) run_->end(SetupError{error.what(), error.status()});
      // Another plan may be tried, and its init must be able to write its own uid_map.
      check(::prctl(PR_SET_DUMPABLE, 1), "prepare for another try");
      throw;
    }
    boundary_->stop(ending.result.has_value());
    RunResult result = clean_up(explain(ending));
    run_.value().end(result);
    return result;
  }

 private:
  Supervisor::Ending run_agent() {
    for (const auto& hook : hooks_) append(kept_descriptors_, hook->prepare());
    // The clean-up process must exist before anything that it would have to remove. If there will be nothing
    // of that kind yet, init goes first, because it takes longer.
    if (plan_.run_folder || (plan_.jail && !plan_.jail->cgroups.empty())) start_cleanup();
    if (plan_.run_folder) make_private_folder(*plan_.run_folder);
    Supervisor supervisor(boundary_->shares_terminal());
    const Child& first_process = boundary_->start(supervisor.is_interactive());
    const CleanupProcess& cleanup = start_cleanup();
    cleanup.watch(first_process);
    // We hold the real keys. This comes only now, because an init that inherited it could not map its user.
    check(::prctl(PR_SET_DUMPABLE, 0), "close the launcher to tracing");

    Run& run = run_.emplace(request_, plan_, observer_);
    const Channel& init = boundary_->connect(supervisor.signals());
    std::vector<Fd> listeners = supervisor.await_ready(init);
    if (plan_.proxy) run.attach_network(std::move(listeners), supervisor.take_grant_channel());
    cleanup.await_start();
    run.announce_ready();
    Supervisor::Ending ending = supervisor.supervise(init, run, plan_.timeout);
    run.close_network();
    return ending;
  }

  const CleanupProcess& start_cleanup() {
    return cleanup_ ? *cleanup_ : cleanup_.emplace(hooks_, kept_descriptors_);
  }

  // Turns what init and the boundary saw into the result, and says whatever the agent has not said itself.
  RunResult explain(const Supervisor::Ending& ending) {
    Run& run = run_.value();
    const bool out_of_memory = ending.limits.memory;
    if (out_of_memory) run.notify(memory_limit_notice);
    if (ending.limits.pids) run.notify(pids_limit_notice);
    if (ending.timed_out) {
      const Duration limit = plan_.timeout.value_or(Duration{});
      run.notify(text("timed out after {}; raise --timeout to allow more", show_duration(limit)));
      return TimedOut{limit};
    }
    RunResult result = ending.result.value_or(
        SetupError{"the boundary's first process ended unexpectedly, and the agent with it"});
    if (const auto* error = std::get_if<SetupError>(&result)) say(error->message);
    if (exit_status(result) == 0) return result;
    if (out_of_memory || ending.limits.pids)
      return LimitHit{out_of_memory ? "memory" : "pids", exit_status(result)};
    if (ending.near_pids != 0)
      run.notify(text("it may have reached the limit of {} processes and threads; raise --pids to allow more",
                      ending.near_pids));
    return result;
  }

  RunResult clean_up(RunResult result) {
    const CleanupProcess::Ending ending = cleanup_.value().finish();
    if (ending == CleanupProcess::Ending::clean) return result;
    const char* unfinished = "the clean-up after the run did not finish";
    if (ending == CleanupProcess::Ending::process_died)
      say(text("{}; {}", unfinished, unchecked_git_warning));
    return SetupError{unfinished};
  }

  const Request& request_;
  const Plan& plan_;
  const EventSink& observer_;
  std::unique_ptr<Boundary> boundary_;
  RunHooks hooks_;
  std::vector<int> kept_descriptors_;
  std::optional<CleanupProcess> cleanup_;
  std::optional<Run> run_;
};

RunResult carry_out(const Request& request, const Plan& plan, const EventSink& observer,
                    std::optional<ForkedInit> early = {}) {
  prepare_host(plan);
  if (plan.mode == Mode::local && !plan.timeout && !plan.checkpoint &&
      plan.repositories.work_folders.empty()) {
    // There is nothing to enforce and nothing to check afterwards, so the agent takes this process's place.
    finish_interrupted_runs(plan.repositories);
    Run run(request, plan, observer);
    run.announce_warnings();
    exec(plan.command);
  }
  return Launch(request, plan, observer, std::move(early)).carry_out();
}

RunResult carry_out_or_retry(const Request& request, const EventSink& observer, const Plan& first,
                             std::optional<ForkedInit> early) {
  try {
    return carry_out(request, first, observer, std::move(early));
  } catch (const NotStarted&) {
    // Nothing ran and nothing was promised. Fresh probes give the refusal, or the plan, that `plan` would
    // give.
    Host thorough(request.own_env, ProbeCache::Use::read_write);
    const Plan second = decide(request, thorough);
    const auto engine_of = [](const Plan& plan) {
      return plan.container ? plan.container->engine_argv : Strings{};
    };
    const auto has_scope = [](const Plan& plan) {
      return plan.jail && !plan.jail->cgroups.empty() && plan.jail->cgroups.front().home.scope;
    };
    if (second.confinement == first.confinement && engine_of(second) == engine_of(first) &&
        has_scope(second) == has_scope(first))
      throw;
    return carry_out(request, second, observer);
  }
}

}  // namespace

RunResult launch(const Request& request, const EventSink& observer) {
  auto early = request.mode == Mode::jail ? start_jail_early(run_init) : std::nullopt;
  // The first plan assumes that namespaces, and the engine and image of last time, are there.
  Host hopeful(request.own_env, ProbeCache::Use::read_write, Host::Manner::hopeful);
  try {
    return carry_out_or_retry(request, observer, decide(request, hopeful), std::move(early));
  } catch (const Error& error) {
    if (error.status() != Status::boundary_failed) throw;
    report_current_exception();
    return SetupError{error.what()};
  }
}

int run_container_init() {
  return set_up_container(run_init);
}

}  // namespace hive
