#include "run/cluster_job.h"

#include <thread>

#include "run/cleanup.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr Duration pod_poll_interval{200};
constexpr std::chrono::seconds last_log_timeout{5};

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
    // The network policy stays while a Pod may still run, or while the Job may still make its only Pod.
    const bool has_job = !cluster_.list("jobs", name_).empty();
    const Json pods = cluster_.list("pods", name_);
    if (pods.empty() ? !has_job : have_all_ended(pods)) cluster_.remove("networkpolicies", name_);
  }

 private:
  const Cluster& cluster_;
  std::string name_;
};

// Follows a Job from outside, through kubectl.
class JobWatcher {
 public:
  JobWatcher(const Cluster& cluster, std::string job, const Interruption& interruption, const Sink& log)
      : cluster_(cluster), job_(std::move(job)), interruption_(interruption), log_(log) {}

  RunResult await_end(std::optional<Duration> timeout) {
    const std::string name = text_at(query([&] { return cluster_.await_pod(job_); }), "/metadata/name");
    const Deadline deadline = deadline_after(timeout);
    for (;; std::this_thread::sleep_for(pod_poll_interval)) {
      read_log({"--follow", name}, deadline);
      const Json pod = query([&] { return field_of(cluster_.list("pods", job_), "/0"); });
      const Json end = field_of(pod, "/status/containerStatuses/0/state/terminated");
      if (end.is_object()) {
        read_log({"--follow", name}, deadline_after(std::chrono::minutes(1)));
        return result_of(end);
      }
      if (timeout && has_passed(deadline)) return TimedOut{*timeout};
      if (pod.is_null() || field_of(pod, "/status/phase") == "Failed")
        fail(Status::boundary_failed, "the cluster ended the Job's Pod: {}",
             pod.is_null() ? "it was deleted" : text_at(pod, "/status/message"));
    }
  }

  // Fetches what the Pod has printed but we have not yet seen, since the log is deleted with the Pod.
  void catch_up() {
    try {
      read_log({text("--selector={}={}", owner_label, job_), "--tail=-1"}, deadline_after(last_log_timeout));
    } catch (const Interrupted&) {
      // A second signal skips the rest of the log, but not the removal of the Job.
    }
  }

 private:
  static RunResult result_of(const Json& end) {
    const int status = end.value("exitCode", exit_code(Status::boundary_failed));
    const std::string reason = text_at(end, "/reason");
    if (reason == "StartError") say("the Job's command could not be run: " + text_at(end, "/message"));
    if (reason != "OOMKilled" || status == 0) return Exited{status};
    say("the Job was killed for running out of memory; raise its memory limit");
    return LimitHit{"memory", status};
  }

  // A Pod's start or an outage can take minutes, and a signal must not have to wait for that.
  [[nodiscard]] Json query(const std::function<Json()>& question) const {
    Json state = Json::object();
    interruption_.run(state, [&](const Interruption::Progress& report) { report({{"answer", question()}}); });
    return state["answer"];
  }

  // The stream may break before the Pod ends. Each new one starts over, so what was seen before is skipped.
  void read_log(const Strings& options, Deadline deadline) {
    Strings words{"logs"};
    append(words, options);
    words.emplace_back("--container=agent");
    Pipe stream = make_pipe();
    const Child kubectl = spawn(cluster_.command(words), {.stdio = {-1, stream.write.get(), -1}});
    stream.write.reset();
    for (size_t offset = 0;
         !has_passed(deadline) && wait_readable({interruption_.fd(), stream.read.get()}, deadline);) {
      interruption_.throw_if_signalled();
      const std::string more = read_some(stream.read.get());
      if (more.empty()) return;
      if (offset + more.size() > seen_) log_(std::string_view(more).substr(seen_ - offset));
      offset += more.size();
      seen_ = std::max(seen_, offset);
    }
  }

  const Cluster& cluster_;
  std::string job_;
  const Interruption& interruption_;
  const Sink& log_;
  size_t seen_ = 0;
};

}  // namespace

RunResult run_job(const Cluster& cluster, const ClusterPlan& plan, std::optional<Duration> timeout,
                  const Interruption& interruption, const Sink& log) {
  // This first request is not retried, so that a cluster which cannot be reached at all is reported at once.
  Json unused = Json::object();
  interruption.run(unused,
                   [&](const Interruption::Progress&) { std::ignore = cluster.list("jobs", plan.name); });
  const Cluster patient = cluster.riding_out_outages();
  RunHooks hooks;
  hooks.push_back(std::make_unique<JobRemoval>(patient, plan.name));
  const CleanupProcess cleanup(hooks);
  cleanup.await_start();
  for (const auto& warning : plan.warnings) say(warning);
  cluster.create(plan.network_policy);
  JobWatcher watcher(patient, plan.name, interruption, log);
  RunResult result;
  try {
    interruption.throw_if_signalled();
    // This is not interrupted, because a creation that is still under way could come after the removal.
    cluster.create(plan.workload);
    result = watcher.await_end(timeout);
  } catch (const Interrupted&) {
    watcher.catch_up();
    patient.remove("jobs", plan.name);
    throw;
  } catch (const Error&) {
    patient.remove("jobs", plan.name);  // Otherwise it might still start, with nobody waiting for it.
    throw;
  }
  const auto* expiry = std::get_if<TimedOut>(&result);
  if (expiry != nullptr || exit_status(result) == 0) {
    patient.remove("jobs", plan.name);
  } else {
    say(text("the failed Job stays for its ttl_seconds; see `kubectl describe job {}`", plan.name));
    await_last_phase(patient, plan.name);
  }
  if (expiry != nullptr)
    say(text("timed out after {}; raise timeout_s to allow more", show_duration(expiry->limit)));
  return result;
}

}  // namespace hive
