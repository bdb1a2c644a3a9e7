#pragma once

#include "policy/recipe.h"

namespace hive {

// Hive's `agent_sandbox` and `agents`.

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
  Environment node_selector;
  Environment pod_labels;
  Environment pod_annotations;
  Environment limits;
  Environment requests;
  std::vector<Environment> tolerations;
  std::string service_account;
  std::string scheduler_name;
  Strings secrets;
  std::vector<JobVolume> volumes;
  std::chrono::seconds ttl{3600};
};

// One agent's settings, on top of the global ones.
struct AgentSettings {
  std::string name;
  bool enabled = false;
  std::string runtime = "podman";  // As written: an unknown one is a posture warning.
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

// Empty when the sandbox is off, and when all is in order.
Strings posture_warnings(const Fleet& fleet);
// Throws the refusal, in the warning's words, unless the agent may be kicked.
const AgentSettings& kickable_agent(const Fleet& fleet, const std::string& name);

Path kick_workspaces(const AgentSettings& agent, const UserFolders& folders);

// From Hive's `github` section.
struct GitHubApp {
  std::string id;
  std::string installation;  // Empty to ask GitHub.
  Path key_file;
  std::string api_url;
  std::string host;  // Of the repositories that it is for.
};
std::optional<GitHubApp> read_github_app(const Config& config, const Environment& env);

}  // namespace hive
