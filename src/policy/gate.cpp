#include "policy/gate.h"

#include "policy/config_variables.h"
#include "support/files.h"

namespace hive {
namespace {

// Taken as text, such a value would fail late, or would protect nothing.
std::vector<GateWarning> unset_variable_warnings(const AgentSettings& agent, const std::string& own) {
  std::vector<GateWarning> warnings;
  const auto look_at = [&](const char* key, const Strings& values) {
    if (const auto name = first_variable_in(join(values, " ")))
      warnings.push_back(
          {text("{}.{}", own, key),
           text("agent {0} has ${{{1}}} in its {2}, but {1} is not set; set it", agent.name, *name, key)});
  };
  look_at("runtime", {agent.runtime});
  look_at("workspace_dir", {agent.workspace_dir.value_or("").native()});
  look_at("env_allowlist", agent.env_allowlist);
  look_at("protected_paths", agent.protected_paths);
  look_at("fixture_paths", agent.fixture_paths);
  if (agent.runtime != "jail") look_at("image", {agent.image.value_or("")});
  if (agent.runtime != "job") return warnings;
  look_at("job.workspace_claim", {agent.job.workspace_claim});
  look_at("job.workspace_claim_mount", {agent.job.claim_mount.native()});
  look_at("job.service_account", {agent.job.service_account});
  look_at("job.env_from_secrets", agent.job.secrets);
  return warnings;
}

}  // namespace

GateWarning sandbox_is_off() {
  return {"agent_sandbox.enabled",
          "the agent sandbox is off, and a kick never runs unconfined; set agent_sandbox.enabled: true"};
}

std::vector<GateWarning> gate_warnings(const AgentSettings& agent) {
  const std::string own = text("agents.{}.sandbox", agent.name);
  if (!agent.enabled)
    return {{own + ".enabled", text("agent {} is not opted in to the sandbox, though agent_sandbox.enabled "
                                    "is on; set {}.enabled: true",
                                    agent.name, own)}};
  if (auto unset = unset_variable_warnings(agent, own); !unset.empty()) return unset;
  if (!contains(runtime_names.all(), agent.runtime)) {
    return {{own + ".runtime", text("agent {} has the unknown runtime '{}'; set {}.runtime to one of {}",
                                    agent.name, agent.runtime, own, join(runtime_names.all(), ", "))}};
  }
  const Runtime runtime = runtime_names.parse(agent.runtime);
  std::vector<GateWarning> warnings;
  if (runtime != Runtime::jail && !agent.image)
    warnings.push_back(
        {own + ".image",
         text("agent {} has no image, which the {} runtime needs; set agent_sandbox.image or {}.image",
              agent.name, agent.runtime, own)});
  if (runtime != Runtime::job) return warnings;
  if (agent.job.workspace_claim.empty())
    warnings.push_back(
        {"agent_sandbox.job.workspace_claim",
         text("agent {} runs as a job but has no claim; set agent_sandbox.job.workspace_claim", agent.name)});
  if (agent.workspace_dir && !is_within(*agent.workspace_dir, agent.job.claim_mount)) {
    warnings.push_back({own + ".workspace_dir",
                        text("agent {} has its workspace_dir {} outside the claim's mount; move it below "
                             "workspace_claim_mount, {}",
                             agent.name, *agent.workspace_dir, agent.job.claim_mount)});
  }
  return warnings;
}

}  // namespace hive
