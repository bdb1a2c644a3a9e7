#include "boundary/kubernetes/cluster.h"
#include "sandbox/inside/exec_worker.h"
#include "sandbox/providers/provider.h"
#include "support/files.h"

namespace hive {
namespace {

class KubernetesProvider : public Provider {
 public:
  Strings preflight(const Sandbox& sandbox) override {
    const ClusterPlan plan = plan_for(sandbox);
    cluster_of(sandbox).insist("create a Pod",
                               {"create", "--dry-run=server", "--validate=false", "--filename=-"},
                               show_json(plan.workload));
    return plan.warnings;
  }

  // The namespace is recorded, because the kubeconfig's default may change later.
  void pin_choices(Sandbox& sandbox) override {
    plan_for(sandbox);
    const Json claim = parse_json(cluster_of(sandbox).insist(
        "create a claim", {"create", "--dry-run=server", "--validate=false", "--filename=-", "--output=json"},
        show_json(sandbox_claim(name_of(sandbox), sandbox.policy, sandbox.recipe.cluster))));
    sandbox.space = field_of(claim, "/metadata/namespace");
  }

  [[nodiscard]] bool uses_tree() const override { return false; }

  bool start(const Sandbox& sandbox) override {
    const ClusterPlan plan = plan_for(sandbox);
    const Cluster cluster = cluster_of(sandbox, sandbox.recipe.cluster.startup_limit);
    for (const auto& warning : plan.warnings) say(warning);
    bool needs_setup_run = !read_file(sandbox.setup_mark());
    if (cluster.list("persistentvolumeclaims", plan.name).empty()) {
      if (!std::exchange(needs_setup_run, true))
        say(text("WARNING: the claim of {} is not in this cluster, perhaps reaped, so it starts empty",
                 sandbox.name));
      cluster.create(sandbox_claim(plan.name, sandbox.policy, sandbox.recipe.cluster));
    } else {
      cluster.stop_pod(plan.name);  // A Pod that a crash left behind may have another policy.
      // The chart's reaper deletes a claim some time after this annotation was set.
      cluster.insist("take the claim back into use",
                     {"annotate", "persistentvolumeclaim", plan.name, "hive-launch/unreferenced-since-"});
    }
    std::ignore = cluster.start_pod(plan);
    return needs_setup_run;
  }

  ExecConnection connect(const Sandbox& sandbox, const Channel* /*channel*/) override {
    Pipe to_pod = make_pipe();
    Pipe from_pod = make_pipe();
    Fd errors = memory_file("");
    Child kubectl =
        spawn(cluster_of(sandbox).command({"exec", "--stdin", name_of(sandbox), "--container=agent", "--",
                                           launcher_in_pod, exec_worker_command}),
              {.stdio = {to_pod.read.get(), from_pod.write.get(), errors.get()}});
    return {ExecStream(std::move(from_pod.read), std::move(to_pod.write)), std::chrono::minutes(1),
            std::move(kubectl), std::move(errors)};
  }

  bool is_gone(const SandboxRecord& record) override {
    return field_of(cluster_of(record).list("pods", name_of(record)), "/0/status/phase") != "Running";
  }

  void stop(const SandboxRecord& record) override { cluster_of(record).stop_pod(name_of(record)); }

  void destroy(const SandboxRecord& record) override {
    stop(record);
    cluster_of(record).remove("persistentvolumeclaims", name_of(record));
  }

 private:
  static std::string name_of(const SandboxRecord& record) { return "hive-sandbox-" + record.id; }
  static Cluster cluster_of(const SandboxRecord& record, Duration startup_limit = {}) {
    return Cluster({.space = record.space, .startup_limit = startup_limit});
  }

  static ClusterPlan plan_for(const Sandbox& sandbox) {
    if (sandbox.recipe.evolving || sandbox.recipe.per_tenant) {
      fail(Status::refused,
           "the kubernetes provider has no snapshots; take `snapshot: evolving` and `per_tenant` out of {}",
           sandbox.environment);
    }
    return decide_pod(name_of(sandbox), sandbox.policy, true, {{"hive-launch/sandbox", sandbox.name}});
  }
};

}  // namespace

std::unique_ptr<Provider> kubernetes_provider() {
  return std::make_unique<KubernetesProvider>();
}

}  // namespace hive
