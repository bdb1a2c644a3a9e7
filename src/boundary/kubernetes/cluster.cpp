#include "boundary/kubernetes/cluster.h"

#include <thread>

#include "support/files.h"

namespace hive {
namespace {

// kubectl's own --request-timeout would turn off its in-cluster settings.
constexpr std::chrono::seconds kubectl_timeout{90};
constexpr std::chrono::seconds doubt_timeout{6};
constexpr Duration poll_interval{200};

}  // namespace

Trouble start_trouble(const Json& pod, const Json& events) {
  using Outlook = Trouble::Outlook;
  const auto reason_in = [](const Json& object) {
    return text("{}: {}", text_at(object, "/reason"), text_at(object, "/message"));
  };
  const Json waiting = field_of(pod, "/status/containerStatuses/0/state/waiting");
  if (mentions(text_at(waiting, "/reason"), "Image")) return {reason_in(waiting), Outlook::hopeless};
  if (mentions(text_at(waiting, "/reason"), "Error")) return {reason_in(waiting), Outlook::doubtful};
  Trouble trouble;
  bool nodes_are_coming = false;
  for (const Json& event : events) {
    const std::string reason = text_at(event, "/reason");
    nodes_are_coming = nodes_are_coming || reason == "TriggeredScaleUp" || reason == "Nominated";
    if (reason == "FailedCreate" && pod.is_null()) return {reason_in(event), Outlook::hopeless};
    // Events outlast their cause, and a slow pull may follow a mount that failed once.
    if (reason == "Pulling") return {};
    if (text_at(event, "/type") != "Warning" || reason == "FailedScheduling") continue;
    trouble = {reason_in(event),
               mentions(text_at(event, "/message"), "Multi-Attach") ? Outlook::doubtful : Outlook::passing};
  }
  for (const Json& condition : field_of(pod, "/status/conditions")) {
    if (text_at(condition, "/reason") != "Unschedulable") continue;
    const bool will_pass = nodes_are_coming || mentions(text_at(condition, "/message"), "unbound");
    return {reason_in(condition) + (trouble.reason.empty() ? "" : " " + trouble.reason),
            will_pass ? Outlook::passing : Outlook::doubtful};
  }
  return trouble;
}

Cluster::Cluster(ClusterSettings settings) : settings_(std::move(settings)) {
  if (!find_program("kubectl", current_environment()))
    fail(Status::boundary_failed, "kubectl is not on PATH; install it");
}

Cluster Cluster::riding_out_outages() const {
  Cluster patient = *this;
  patient.outage_timeout_ = std::chrono::minutes(5);
  return patient;
}

Command Cluster::command(const Strings& words) const {
  // It runs in the current folder, because KUBECONFIG may hold relative paths.
  Command kubectl{{"kubectl"}, current_environment(), real_path(".").value_or("/")};
  if (!settings_.space.empty()) kubectl.argv.push_back("--namespace=" + settings_.space);
  append(kubectl.argv, words);
  return kubectl;
}

Captured Cluster::ask(const Strings& words, std::string_view input) const {
  return capture(command(words), kubectl_timeout, input);
}

std::string Cluster::insist(std::string_view what, const Strings& words, std::string_view input) const {
  Captured answer = ask(words, input);
  for (const Deadline last = deadline_after(outage_timeout_);
       !answer.ok() && !mentions(answer.err, "(Forbidden)") && !has_passed(last);) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    answer = ask(words, input);
  }
  if (!answer.ok()) fail(Status::boundary_failed, "cannot {}: {}", what, answer.complaint());
  return std::move(answer.out);
}

void Cluster::create(const Json& object) const {
  insist("create the " + text_at(object, "/kind"), {"create", "--validate=false", "--filename=-"},
         show_json(object));
}

Json Cluster::list(const std::string& kind, const std::string& owner) const {
  const Json all = parse_json(
      insist("list " + kind, {"get", kind, text("--selector={}={}", owner_label, owner), "--output=json"}));
  return all.is_object() ? all.value("items", Json::array()) : Json::array();
}

void Cluster::remove(const std::string& kind, const std::string& owner) const {
  // kubectl's own waiting needs the right to watch.
  const std::string said =
      insist("delete " + kind,
             {"delete", kind, text("--selector={}={}", owner_label, owner), "--wait=false", "--output=name"});
  for (const Deadline last = deadline_after(kubectl_timeout);
       !trim(said).empty() && kind != "networkpolicies";) {
    if (list(kind == "jobs" ? "pods" : kind, owner).empty()) return;
    if (has_passed(last))
      fail(Status::boundary_failed, "the cluster has not removed the {} of {} yet; look at its node", kind,
           owner);
    std::this_thread::sleep_for(poll_interval);
  }
}

Json Cluster::await_pod(const std::string& owner) const {
  const Deadline last = deadline_after(settings_.startup_limit);
  for (Deadline doubt_ends;; std::this_thread::sleep_for(poll_interval)) {
    Json pod = field_of(list("pods", owner), "/0");
    if (!pod.is_null() && !contains(Strings{"", "Pending"}, text_at(pod, "/status/phase"))) return pod;
    const std::string subject = pod.is_null() ? owner : text_at(pod, "/metadata/name");
    const Json events = parse_json(
        ask({"get", "events", "--field-selector=involvedObject.name=" + subject, "--output=json"}).out);
    Json current = Json::array();  // A sandbox's earlier Pods had the same name.
    for (const Json& event : events.is_object() ? events.value("items", Json::array()) : Json::array()) {
      const bool is_earlier = field_of(event, "/involvedObject/kind") == "Pod" &&
                              field_of(event, "/involvedObject/uid") != field_of(pod, "/metadata/uid");
      if (!is_earlier) current.push_back(event);
    }
    const Trouble trouble = start_trouble(pod, current);
    if (trouble.outlook != Trouble::Outlook::doubtful) doubt_ends.reset();
    if (trouble.outlook == Trouble::Outlook::doubtful && !doubt_ends)
      doubt_ends = deadline_after(doubt_timeout);
    if (trouble.outlook == Trouble::Outlook::hopeless || has_passed(doubt_ends))
      fail(Status::boundary_failed, "the Pod cannot start: {}", trouble.reason);
    if (has_passed(last))
      fail(Status::boundary_failed, "the Pod did not start in time{}; raise startup_timeout to allow more",
           trouble.reason.empty() ? "" : " (" + trouble.reason + ")");
  }
}

Json Cluster::start_pod(const ClusterPlan& plan) const {
  create(plan.network_policy);
  create(plan.workload);
  Json pod = await_pod(plan.name);
  if (field_of(pod, "/status/phase") != "Running") {
    fail(Status::boundary_failed,
         "the Pod ended as it started ({}); its image needs sh, cat, chmod and sleep",
         text_at(pod, "/status/message") +
             text_at(pod, "/status/containerStatuses/0/state/terminated/message"));
  }
  insist("put hive-launch into the Pod, whose node must have this machine's architecture",
         {"exec", "--stdin", plan.name, "--container=agent", "--", "sh", "-ec",
          R"(cat >"$0"; chmod 755 "$0"; printf %s "$1" >"$0.gitconfig"; "$0" --version)", launcher_in_pod,
          own_git_config()},
         read_file("/proc/self/exe", SIZE_MAX).value_or(""));
  return pod;
}

void Cluster::stop_pod(const std::string& owner) const {
  remove("pods", owner);
  remove("networkpolicies", owner);
}

}  // namespace hive
