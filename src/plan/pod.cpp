#include "plan/pod.h"

#include "plan/draft.h"
#include "policy/secrets.h"
#include "support/files.h"

namespace hive {
namespace {

constexpr std::uint64_t default_disk = std::uint64_t{10} << 30;

// Kubernetes would expand $(NAME) in arguments and variables.
std::string literal(const std::string& value) {
  return replace_all(value, "$", "$$");
}

Json labels_of(const std::string& name, const char* manager) {
  return {{"app.kubernetes.io/managed-by", manager}, {owner_label, name}};
}

Strings check_pod_policy(const Policy& policy) {
  const auto refuse_if = [](bool asked, const char* what, const char* fix) {
    if (asked) fail(Status::refused, "a Pod cannot have {}; {}", what, fix);
  };
  const NetworkPolicy& network = policy.network;
  refuse_if(!policy.container.image, "no image", "name one with --image, or in the config");
  refuse_if(policy.limits.pids.asked && policy.limits.pids.value != 0, "a pid limit",
            "set the kubelet's podPidsLimit, and pass --pids none");
  refuse_if(!policy.write.empty() || !policy.read.empty(), "the host's files",
            "leave out --write and --read");
  refuse_if(!network.host_ports.empty() || !network.publish.empty(), "the host's ports",
            "leave out --host-port and --publish");
  refuse_if(network.mode.value == NetworkMode::open && !unenforceable_rules(network).empty(),
            "a host name denied", "give --deny a CIDR");
  refuse_if(!network.only.empty(), "its allowed hosts narrowed", "leave out allowOut");
  if (const auto flag = policy.flag_that_needs_proxy())
    fail(Status::refused, "{} needs the proxy, which a Pod does not have; leave it out", *flag);
  Strings warnings = unenforceable_rules(network);
  warnings.push_back(
      text("a Pod has no pid limit but its node's, and network '{}'{} holds only if the cluster enforces "
           "NetworkPolicies, "
           "which `hive-launch check` tests",
           network_mode_names.name(network.mode.value),
           network.mode.value == NetworkMode::restricted ? " (DNS and allowed CIDRs)" : ""));
  return warnings;
}

// A limit without a request would be requested whole, and few Pods would fit on a node.
Json resources_of(const Limits& limits) {
  Json resources{{"limits", Json::object()}, {"requests", Json::object()}};
  if (const auto bytes = limits.memory.value) {
    resources["limits"]["memory"] = text("{}Ki", bytes >> 10);
    resources["requests"]["memory"] = text("{}Ki", std::min<std::uint64_t>(bytes, 256 << 20) >> 10);
  }
  if (const auto millis = std::llround(limits.cpus.value * 1000)) {
    resources["limits"]["cpu"] = text("{}m", millis);
    resources["requests"]["cpu"] = text("{}m", std::min(millis, 100LL));
  }
  return resources;
}

Json variables_of(Environment env) {
  env.emplace("HOME", inside_home);
  env.emplace("TMPDIR", "/tmp");
  env.emplace("LANG", "C.UTF-8");

  Json list = Json::array();
  for (const auto& [name, value] : env) list.push_back({{"name", name}, {"value", literal(value)}});
  return list;
}

// Sandboxes and Jobs are both made from this template.
Json pod_template(Json labels, const Policy& policy, const Command& command, Account account) {
  const Security& security = policy.security;
  Json context{{"allowPrivilegeEscalation", !security.no_new_privileges},
               {"readOnlyRootFilesystem", security.read_only_root}};
  if (security.drop_capabilities) context["capabilities"]["drop"] = Strings{"ALL"};
  if (!security.run_as_non_root) account = {};
  // The chart's own policy lets all other Pods use DNS.
  if (policy.network.mode.value == NetworkMode::none) labels["hive-launch/network"] = "none";
  Strings argv;
  for (const auto& word : command.argv) argv.push_back(literal(word));
  const Json container{{"name", "agent"},
                       {"image", policy.container.image.value_or("")},
                       {"command", argv},
                       {"workingDir", inside_workspace},
                       {"env", variables_of(command.env)},
                       {"resources", resources_of(policy.container.limits)},
                       {"securityContext", context}};
  return {{"metadata", {{"labels", labels}}},
          {"spec",
           {{"restartPolicy", "Never"},
            {"automountServiceAccountToken", false},
            {"enableServiceLinks", false},
            {"shareProcessNamespace", true},  // The pause process becomes pid 1, and reaps.
            {"terminationGracePeriodSeconds", 2},
            {"securityContext",
             {{"runAsNonRoot", security.run_as_non_root},
              {"runAsUser", account.uid},
              {"runAsGroup", account.gid},
              {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
            {"containers", Json::array({container})}}}};
}

// A volume without a claim is an empty folder. A claim becomes one volume, however often it is mounted.
void add_mount(Json& pod, const JobVolume& volume, const std::string& sub_path = {}) {
  Json source{{"name", volume.name}};
  if (volume.claim.empty()) source["emptyDir"] = Json::object();
  if (!volume.claim.empty()) source["persistentVolumeClaim"]["claimName"] = volume.claim;
  Json& volumes = pod["spec"]["volumes"];
  const auto same = std::ranges::find_if(volumes, [&](const Json& known) {
    return !volume.claim.empty() &&
           known.value("persistentVolumeClaim", Json()) == source["persistentVolumeClaim"];
  });
  Json mount{{"name", same == volumes.end() ? source["name"] : same->at("name")},
             {"mountPath", volume.mount_path}};
  if (same == volumes.end()) volumes.push_back(source);
  if (!sub_path.empty()) mount["subPath"] = sub_path;
  if (volume.read_only) mount["readOnly"] = true;
  pod["spec"]["containers"][0]["volumeMounts"].push_back(mount);
}

// A Job's manifest can be read by others, so its keys come only from the Secrets that the config names.
Command job_command(const Request& request, Machine& machine) {
  Draft draft = new_draft(request, machine);
  draft.workspace = draft.plan.command.cwd = inside_workspace;
  draft.plan.write_roots = {inside_workspace};
  draft.variables["workspace"] = draft.variables["work_folders"] = {inside_workspace};
  read_backend_choices(draft);
  build_environment(draft, {});
  Command command = backend_command(draft, postures::enclosed);
  std::erase_if(command.env, [&](const auto& variable) {
    return is_credential_name(variable.first) || contains(draft.plan.secret_variables, variable.first);
  });
  command.env.emplace("GIT_CONFIG_SYSTEM", text("{}/.hive/gitconfig", inside_workspace));
  return command;
}

void apply_settings(const JobSettings& job, Json& pod) {
  Json& spec = pod["spec"];
  Json& container = spec["containers"][0];
  for (const auto& [name, amount] : job.limits) {
    container["resources"]["limits"][name] = amount;
    // Our default request might exceed the operator's limit.
    container["resources"]["requests"].erase(name);
  }
  for (const auto& [name, amount] : job.requests) {
    container["resources"]["requests"][name] = amount;
    if (!job.limits.contains(name)) container["resources"]["limits"].erase(name);
  }
  for (const auto& secret : job.secrets) container["envFrom"].push_back({{"secretRef", {{"name", secret}}}});
  if (!job.node_selector.empty()) spec["nodeSelector"] = job.node_selector;
  if (!job.tolerations.empty()) spec["tolerations"] = job.tolerations;
  if (!job.service_account.empty()) spec["serviceAccountName"] = job.service_account;
  if (!job.scheduler_name.empty()) spec["schedulerName"] = job.scheduler_name;
  for (const auto& [name, value] : job.pod_labels) pod["metadata"]["labels"].emplace(name, value);
  if (!job.pod_annotations.empty()) pod["metadata"]["annotations"] = job.pod_annotations;
  for (const JobVolume& volume : job.volumes) add_mount(pod, volume);
}

}  // namespace

ClusterPlan decide_pod(const std::string& name, const Policy& policy, bool has_claim,
                       const StringMap& annotations) {
  const Strings warnings = check_pod_policy(policy);
  const Account account = managed_workspace_account(policy);
  const Command wait{{"sh", "-c", "trap 'exit 0' TERM; while :; do sleep 3600 & wait; done"},
                     {{"npm_config_prefix", text("{}/.local", inside_home)},
                      {"GIT_CONFIG_SYSTEM", text("{}.gitconfig", launcher_in_pod)}}};
  Json pod{{"apiVersion", "v1"}, {"kind", "Pod"}};
  pod.update(pod_template(labels_of(name, "hive-launch"), policy, wait, account));
  pod["metadata"]["name"] = name;
  if (!annotations.empty()) pod["metadata"]["annotations"] = annotations;
  pod["spec"]["securityContext"].update(
      {{"fsGroup", account.gid}, {"fsGroupChangePolicy", "OnRootMismatch"}});
  add_mount(pod, {"workspace", has_claim ? name : "", inside_workspace}, has_claim ? "workspace" : "");
  add_mount(pod, {"home", has_claim ? name : "", inside_home}, has_claim ? "home" : "");
  add_mount(pod, {"tmp", "", "/tmp"});
  add_mount(pod, {"launcher", "", Path(launcher_in_pod).parent_path()});
  return {name, network_policy(name, policy.network), pod, warnings};
}

Json sandbox_claim(const std::string& name, const Policy& policy, const ClusterSettings& cluster) {
  Json spec{
      {"accessModes", Strings{"ReadWriteOnce"}},
      {"resources", {{"requests", {{"storage", text("{}Ki", policy.disk.value_or(default_disk) >> 10)}}}}}};
  if (!cluster.storage_class.empty()) spec["storageClassName"] = cluster.storage_class;
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolumeClaim"},
          {"metadata", {{"name", name}, {"labels", labels_of(name, "hive-launch")}}},
          {"spec", spec}};
}

ClusterPlan decide_job(const Request& request, Machine& machine, const JobSettings& job, Account account) {
  const Policy& policy = request.policy;
  Strings warnings = check_pod_policy(policy);
  const auto is_range = [](const HostRule& rule) { return rule.range.has_value(); };
  if (request.backend != nullptr && policy.network.mode.value == NetworkMode::restricted &&
      std::ranges::none_of(policy.network.allow, is_range))
    warnings.emplace_back(
        "where they are enforced, this Job cannot reach its model; allow its CIDR in policy.network.allow, "
        "or set network_mode: open");
  const Path workspace = resolved(machine, policy.workspace);
  const Path mount = resolved(machine, job.claim_mount);
  if (!is_within(workspace, mount)) {
    fail(Status::refused,
         "the workspace {} lies outside the claim's mount {}; correct workspace_dir or workspace_claim_mount",
         workspace, mount);
  }
  const std::string name = "hive-kick-" + request.run_id;
  const Json labels = labels_of(name, "hive-kubejob");
  // The Job has no fsGroup, because that would change the owner of everything on the shared claim.
  Json pod = pod_template(labels, policy, job_command(request, machine), account);
  add_mount(pod, {"workspace", job.workspace_claim, inside_workspace}, workspace.lexically_relative(mount));
  add_mount(pod, {"hive-home", "", inside_home});
  add_mount(pod, {"hive-tmp", "", "/tmp"});
  apply_settings(job, pod);
  Json spec{{"backoffLimit", 0}, {"ttlSecondsAfterFinished", job.ttl.count()}, {"template", pod}};
  // The cluster ends the Job even if the launcher is no longer there to delete it.
  if (policy.timeout)
    spec["activeDeadlineSeconds"] =
        std::chrono::ceil<std::chrono::seconds>(*policy.timeout + job.cluster.startup_limit).count();
  const Json workload{{"apiVersion", "batch/v1"},
                      {"kind", "Job"},
                      {"metadata", {{"name", name}, {"labels", labels}}},
                      {"spec", spec}};
  ClusterPlan plan{name, network_policy(name, policy.network), workload, warnings};
  if (job.cluster.space.empty()) return plan;
  for (Json* object : {&plan.network_policy, &plan.workload})
    (*object)["metadata"]["namespace"] = job.cluster.space;
  return plan;
}

}  // namespace hive
