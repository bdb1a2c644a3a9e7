#include "kick/runtime.h"

#include <unistd.h>

#include "plan/show.h"
#include "probes/host.h"
#include "run/cluster_job.h"
#include "run/launch.h"
#include "support/capped_text.h"

namespace hive {
namespace {

constexpr size_t largest_transcript = size_t{16} << 20;

ClusterPlan job_plan(const Order& order) {
  const Request& request = order.request;
  Host host(request.own_env, ProbeCache::Use::read_only);
  // The Job must be able to write what we cloned.
  const Account self = host.account();
  const Account account = self.uid == 0 ? managed_workspace_account(request.policy)
                                        : request.policy.security.account.value_or(self);
  return decide_job(request, host, order.agent.job, account);
}

int run_here(const Request& request, const Sink& transcript) {
  Pipe output = make_pipe();
  Child launcher = fork_child([&] {
    enter_own_session({.stdio = {-1, output.write.get(), output.write.get()}});
    close_all_except({});
    return exit_status(launch(request));
  });
  output.write.reset();
  pass_all(output.read.get(), transcript);
  return launcher.wait();
}

}  // namespace

Preview preview(const Order& order) {
  if (order.runtime == Runtime::job) {
    const ClusterPlan plan = job_plan(order);
    return {text("{}\n---\n{}\n", show_json(plan.workload), show_json(plan.network_policy)), plan.warnings};
  }
  const TempFolder stand_in(temp_folder(order.request.env));
  Request request = order.request;
  request.policy.workspace = stand_in.path() / "workspace";
  request.profile.private_home = stand_in.path() / "home";
  prepare_managed_workspace(request);
  Host host(request.own_env, ProbeCache::Use::read_only);
  const Plan plan = decide(request, host);
  return {replace_all(plan_as_json(plan), stand_in.path().native(),
                      order.request.policy.workspace.parent_path().native()),
          plan.warnings};
}

KickOutcome run_confined(const Order& order) {
  const Request& request = order.request;
  prepare_managed_workspace(request);
  CappedText transcript(largest_transcript);
  KickOutcome result;
  const Deadline limit = deadline_after(request.policy.timeout);
  try {
    result.status = order.runtime == Runtime::job ? run_job(Cluster(order.agent.job.cluster), job_plan(order),
                                                            request.policy.timeout, transcript.sink())
                                                  : run_here(request, transcript.sink());
  } catch (const Error&) {
    result.failure = std::current_exception();
  }
  result.timed_out = result.status == exit_code(Status::timed_out) && has_passed(limit);
  result.transcript = transcript.show();
  return result;
}

}  // namespace hive
