#pragma once

#include "policy/recipe.h"

namespace hive {

// These types hold the `agent_sandbox` and `agents` sections of Hive's config.

enum class Runtime { podman, jail, job };
inline constexpr Names<Runtime, 3> runtime_names{
    "runtime", {{{Runtime::podman, "podman"}, {Runtime::jail, "jail"}, {Runtime::job, "job"}}}};

struct JobVolume {
  std::string name;
  std::string claim;
  std::string mount_path;
  bool read_only = false;
};

struct JobSettings {
  ClusterSettings cluster;
  std::string workspace_claim;
  Path claim_mount = "/data";
  StringMap node_selector;
  StringMap pod_labels;
  StringMap pod_annotations;
  StringMap limits;
  StringMap requests;
  std::vector<StringMap> tolerations;
  std::string service_account;
  std::string scheduler_name;
  Strings secrets;
  std::vector<JobVolume> volumes;
  std::chrono::seconds ttl{3600};
};

// An agent's settings start as the shared ones, which its own section then overrides.
struct AgentSettings {
  std::string name;
  bool enabled = false;
  // This is kept as it was written, because an unknown runtime is a posture warning and not an error.
  std::string runtime = "podman";
  std::optional<std::string> image;
  Strings env_allowlist;
  std::optional<NetworkMode> network;
  std::optional<Duration> timeout;
  std::optional<Path> workspace_dir;
  Strings protected_paths;
  Strings fixture_paths;
  JobSettings job;
  std::string backend;
  std::string model;
};

struct Fleet {
  bool enabled = false;
  AgentSettings shared;
  std::vector<AgentSettings> agents;
};

Fleet read_fleet(const Config& config);

// Returns nothing if the sandbox is off, or if all is in order.
Strings posture_warnings(const Fleet& fleet);
// Returns the agent's settings. If it may not be kicked, this throws a refusal in the words of the posture
// warning.
const AgentSettings& kickable_agent(const Fleet& fleet, const std::string& name);

Path kick_workspaces(const AgentSettings& agent, const UserFolders& folders);

std::optional<GitHubApp> read_github_app(const Config& config, const Environment& env);

}  // namespace hive
