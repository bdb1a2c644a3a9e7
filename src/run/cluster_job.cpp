#include "run/cluster_job.h"

#include <thread>

#include "run/cleanup.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr Duration pod_poll_interval{200};

bool have_all_ended(const Json& pods) {
  return std::all_of(pods.begin(), pods.end(), [](const Json& pod) {
    return contains(Strings{"Failed", "Succeeded"}, text_at(pod, "/status/phase"));
  });
}

// A Pod's phase lags behind its container's end, and JobRemoval goes by the phase.
void await_last_phase(const Cluster& cluster, const std::string& job) {
  const Deadline deadline = deadline_after(std::chrono::seconds(30));
  try {
    while (!have_all_ended(cluster.list("pods", job)) && !has_passed(deadline))
      std::this_thread::sleep_for(pod_poll_interval);
  } catch (const Error&) {
    // The agent's status must not be lost over this. JobRemoval asks again, and says what fails.
  }
}

class JobRemoval : public RunHook {
 public:
  JobRemoval(const Cluster& cluster, std::string name) : cluster_(cluster), name_(std::move(name)) {}
  void launcher_died() override { cluster_.remove("jobs", name_); }
  void end() override {
    // A Pod that may still run keeps its policy, and so does a Job that may yet make one. It makes no second.
    const bool has_job = !cluster_.list("jobs", name_).empty();
    const Json pods = cluster_.list("pods", name_);
    if (pods.empty() ? !has_job : have_all_ended(pods)) cluster_.remove("networkpolicies", name_);
  }

 private:
  const Cluster& cluster_;
  std::string name_;
};

// The stream may break before the Pod ends. The next one starts over, so `seen` bytes are skipped.
void follow_log(const Cluster& cluster, const std::string& pod, Deadline deadline, size_t& seen,
                const Sink& log) {
  Pipe stream = make_pipe();
  const Child kubectl = spawn(cluster.command({"logs", "--follow", pod, "--container=agent"}),
                              {.stdio = {-1, stream.write.get(), -1}});
  stream.write.reset();
  for (size_t offset = 0; !has_passed(deadline) && wait_readable({stream.read.get()}, deadline);) {
    const std::string more = read_some(stream.read.get());
    if (more.empty()) return;
    if (offset + more.size() > seen) log(std::string_view(more).substr(seen - offset));
    offset += more.size();
    seen = std::max(seen, offset);
  }
}

// None if the time ran out.
std::optional<int> await_exit(const Cluster& cluster, const ClusterPlan& plan,
                              std::optional<Duration> timeout, const Sink& log) {
  const std::string name = field_of(cluster.await_pod(plan.name), "/metadata/name");
  const Deadline deadline = deadline_after(timeout);
  size_t seen = 0;
  for (;; std::this_thread::sleep_for(pod_poll_interval)) {
    follow_log(cluster, name, deadline, seen, log);
    const Json pod = field_of(cluster.list("pods", plan.name), "/0");
    const Json end = field_of(pod, "/status/containerStatuses/0/state/terminated");
    if (end.is_object()) {
      follow_log(cluster, name, deadline_after(std::chrono::minutes(1)), seen, log);
      if (end.value("reason", "") == "OOMKilled")
        say("the Job was killed for running out of memory; raise its memory limit");
      if (end.value("reason", "") == "StartError")
        say("the Job's command could not be run: " + end.value("message", ""));
      return end.value("exitCode", exit_code(Status::boundary_failed));
    }
    if (has_passed(deadline)) return std::nullopt;
    if (pod.is_null() || field_of(pod, "/status/phase") == "Failed")
      fail(Status::boundary_failed, "the cluster ended the Job's Pod: {}",
           pod.is_null() ? "it was deleted" : pod["status"].value("message", ""));
  }
}

}  // namespace

int run_job(const Cluster& cluster, const ClusterPlan& plan, std::optional<Duration> timeout,
            const Sink& log) {
  std::ignore = cluster.list("jobs", plan.name);  // A cluster that is not there at all is not waited for.
  const Cluster patient = cluster.riding_out_outages();
  RunHooks hooks;
  hooks.push_back(std::make_unique<JobRemoval>(patient, plan.name));
  const CleanupProcess cleanup(std::move(hooks));
  cleanup.await_start();
  for (const auto& warning : plan.warnings) say(warning);
  cluster.create(plan.network_policy);
  std::optional<int> status;
  try {
    cluster.create(plan.workload);
    status = await_exit(patient, plan, timeout, log);
  } catch (const Error&) {
    patient.remove("jobs", plan.name);  // Or it might yet start, with nobody waiting.
    throw;
  }
  if (status.value_or(0) == 0) {
    patient.remove("jobs", plan.name);
  } else {
    say(text("the failed Job stays for its ttl_seconds; see `kubectl describe job {}`", plan.name));
    await_last_phase(patient, plan.name);
  }
  if (!status)
    say(text("timed out after {}; raise timeout_s to allow more",
             show_duration(timeout.value_or(Duration{}))));
  return status.value_or(exit_code(Status::timed_out));
}

}  // namespace hive
