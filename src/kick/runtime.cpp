#include "kick/runtime.h"

#include <unistd.h>

#include <csignal>

#include "kick/credential.h"
#include "plan/show.h"
#include "probes/host.h"
#include "run/cluster_job.h"
#include "run/launch.h"
#include "support/json.h"

namespace hive {
namespace {

// After SIGTERM the agent has this long to end, and then the launcher is killed.
constexpr std::chrono::seconds agent_stop_timeout{5};
// The clean-up process of a killed launcher has this long to end the agent.
constexpr std::chrono::seconds launcher_cleanup_timeout{60};

ClusterPlan job_plan(const KickRequest& kick) {
  const Request& request = kick.request;
  Host host(request.own_env, ProbeCache::Use::read_only);
  // The Job must be able to write what we cloned.
  const Account self = host.account();
  const Account account = self.uid == 0 ? managed_workspace_account(request.policy)
                                        : request.policy.security.account.value_or(self);
  return decide_job(request, host, kick.agent.job, account);
}

// Passes on the output until it ends or the deadline passes. Returns whether it ended.
bool pass_output_until(int output, Deadline deadline, const Sink& transcript) {
  while (!has_passed(deadline) && wait_readable({output}, deadline)) {
    const std::string more = read_some(output);
    if (more.empty()) return true;
    transcript(more);
  }
  return false;
}

// The launcher passes SIGTERM on to the agent. Its clean-up process holds the output open as well, so the
// end of the output shows that the agent is gone.
void stop_launcher(const Child& launcher, int output, const Sink& transcript) {
  ::kill(launcher.pid(), SIGTERM);
  if (pass_output_until(output, deadline_after(agent_stop_timeout), transcript)) return;
  ::kill(launcher.pid(), SIGKILL);
  if (!pass_output_until(output, deadline_after(launcher_cleanup_timeout), transcript))
    say("the clean-up after the agent has not finished; it goes on in the background");
}

RunResult launch_or_explain(const Request& request) {
  try {
    return launch(request);
  } catch (const std::exception& error) {
    return SetupError{error.what(), static_cast<Status>(report_current_exception())};
  }
}

// The launch runs in a child process, because it takes over the standard descriptors and the signals. Its
// result comes back through a pipe of its own, since an exit status cannot tell an agent's 124 from ours.
RunResult run_here(const Request& request, const Interruption& interruption, const Sink& transcript) {
  Pipe output = make_pipe();
  Pipe result = make_pipe();
  Child launcher = fork_child([&] {
    enter_own_session({.stdio = {-1, output.write.get(), output.write.get()}});
    close_all_except({result.write.get()});
    unblock_all_signals();
    write_all(result.write.get(), show_json(result_as_json(launch_or_explain(request)), -1));
    return 0;
  });
  output.write.reset();
  result.write.reset();
  std::string answer;
  try {
    while (output.read || result.read) {
      const auto ready = wait_readable({interruption.fd(), output.read.get(), result.read.get()});
      interruption.throw_if_signalled();
      Fd& source = ready == output.read.get() ? output.read : result.read;
      const std::string more = read_some(source.get());
      if (&source == &output.read) transcript(more);
      if (&source == &result.read) answer += more;
      if (more.empty()) source.reset();
    }
  } catch (const Interrupted&) {
    if (output.read) stop_launcher(launcher, output.read.get(), transcript);
    throw;
  }
  launcher.wait();
  return result_from_json(parse_json(answer));
}

}  // namespace

Preview preview(const KickRequest& kick) {
  if (kick.runtime == Runtime::job) {
    const ClusterPlan plan = job_plan(kick);
    return {text("{}\n---\n{}\n", show_json(plan.workload), show_json(plan.network_policy)), plan.warnings,
            missing_job_credential(kick)};
  }
  const TempFolder stand_in(temp_folder(kick.request.env));
  Request request = kick.request;
  request.policy.workspace = stand_in.path() / "workspace";
  request.profile.private_home = stand_in.path() / "home";
  prepare_managed_workspace(request);
  Host host(request.own_env, ProbeCache::Use::read_only);
  const Plan plan = decide(request, host);
  return {replace_all(plan_as_json(plan), stand_in.path().native(),
                      kick.request.policy.workspace.parent_path().native()),
          plan.warnings, missing_credential(kick, plan)};
}

RunResult run_confined(const KickRequest& kick, const Interruption& interruption, const Sink& transcript) {
  const Request& request = kick.request;
  prepare_managed_workspace(request);
  interruption.throw_if_signalled();
  if (kick.runtime != Runtime::job) return run_here(request, interruption, transcript);
  return run_job(Cluster(kick.agent.job.cluster), job_plan(kick), request.policy.timeout, interruption,
                 transcript);
}

}  // namespace hive
