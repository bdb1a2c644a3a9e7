#include "policy/agents.h"

#include "net/url.h"
#include "policy/gate.h"
#include "policy/load.h"
#include "support/files.h"
#include "support/units.h"

namespace hive {
namespace {

void read_texts(const Node& node, StringMap& values) {
  for (const Node& entry : node.as_map()) values[entry.key] = entry.text_or("");
}

std::chrono::seconds seconds_in(const Node& node) {
  return std::chrono::seconds(
      node.as([](const std::string& digits) { return parse_whole(digits, 0, INT32_MAX); }));
}

JobVolume read_volume(const Node& node) {
  node.allow_keys({"name", "claim", "mount_path", "read_only"});
  return {node.required("name").as(parse_label), node.required("claim").as_text(),
          node.required("mount_path").as_text(), node["read_only"] && node["read_only"].as_bool()};
}

void read_job(const Config& config, const Node& node, JobSettings& job) {
  node.allow_keys({"namespace", "workspace_claim", "workspace_claim_mount", "node_selector", "pod_labels",
                   "pod_annotations", "resources", "tolerations", "service_account", "scheduler_name",
                   "env_from_secrets", "volumes", "ttl_seconds"});
  if (node["namespace"]) job.cluster.space = node["namespace"].as(parse_label);
  job.workspace_claim = node["workspace_claim"].text_or(job.workspace_claim);
  if (node["workspace_claim_mount"]) job.claim_mount = config.path(node["workspace_claim_mount"]);
  read_texts(node["node_selector"], job.node_selector);
  read_texts(node["pod_labels"], job.pod_labels);
  read_texts(node["pod_annotations"], job.pod_annotations);
  node["resources"].allow_keys({"limits", "requests"});
  read_texts(node["resources"]["limits"], job.limits);
  read_texts(node["resources"]["requests"], job.requests);
  job.service_account = node["service_account"].text_or(job.service_account);
  job.scheduler_name = node["scheduler_name"].text_or(job.scheduler_name);
  if (node["env_from_secrets"]) job.secrets = node["env_from_secrets"].as_texts();
  if (node["tolerations"]) job.tolerations.clear();
  for (const Node& toleration : node["tolerations"].as_list()) {
    toleration.allow_keys({"key", "operator", "value", "effect"});
    read_texts(toleration, job.tolerations.emplace_back());
  }
  if (node["volumes"]) job.volumes.clear();
  for (const Node& volume : node["volumes"].as_list()) job.volumes.push_back(read_volume(volume));
  if (node["ttl_seconds"] && seconds_in(node["ttl_seconds"]).count() > 0)
    job.ttl = seconds_in(node["ttl_seconds"]);
}

// In Hive's files, an empty text and a zero stand for "not set".
void read_sandbox(const Config& config, const Node& node, AgentSettings& agent) {
  node.allow_keys({"enabled", "runtime", "image", "env_allowlist", "network_mode", "timeout_s",
                   "workspace_dir", "protected_paths", "fixture_paths", "job"});
  const auto has = [&](const char* key) { return !node[key].text_or("").empty(); };
  agent.enabled = node["enabled"] && node["enabled"].as_bool();
  if (has("runtime")) agent.runtime = lower(node["runtime"].as_text());
  if (has("image")) agent.image = node["image"].as(parse_word);
  if (node["env_allowlist"]) agent.env_allowlist = node["env_allowlist"].as_texts();
  if (has("network_mode"))
    agent.network = node["network_mode"].as(
        [](const std::string& word) { return network_mode_names.parse(lower(word)); });
  if (has("timeout_s") && seconds_in(node["timeout_s"]).count() > 0)
    agent.timeout = seconds_in(node["timeout_s"]);
  if (has("workspace_dir")) agent.workspace_dir = config.path(node["workspace_dir"]);
  append(agent.protected_paths, node["protected_paths"].as_texts());
  append(agent.fixture_paths, node["fixture_paths"].as_texts());
  read_job(config, node["job"], agent.job);
}

Strings faults_of(const AgentSettings& agent) {
  Strings faults;
  for (const GateWarning& warning : gate_warnings(agent)) faults.push_back(warning.message);
  return faults;
}

// Replaces each ${NAME} with that variable's value, as Hive does.
std::string filled_in(const Node& node, const Environment& env) {
  std::string value = node.text_or("");
  for (size_t start = 0; (start = value.find("${", start)) != std::string::npos;) {
    const size_t end = value.find('}', start);
    if (end == std::string::npos) break;
    const std::string replacement = lookup(env, value.substr(start + 2, end - start - 2)).value_or("");
    value.replace(start, end + 1 - start, replacement);
    start += replacement.size();
  }
  while (value.ends_with('/')) value.pop_back();
  return value == "0" ? "" : value;
}

}  // namespace

Fleet read_fleet(const Config& config) {
  Fleet fleet;
  fleet.shared.job.cluster = read_cluster(config);
  read_sandbox(config, config.root["agent_sandbox"], fleet.shared);
  fleet.enabled = fleet.shared.enabled;
  for (const Node& node : config.root["agents"].as_map()) {
    AgentSettings& agent = fleet.agents.emplace_back(fleet.shared);
    agent.name = node.key;
    read_sandbox(config, node["sandbox"], agent);
    agent.backend = node["backend"].scalar;
    agent.model = node["model"].scalar;
  }
  return fleet;
}

Strings posture_warnings(const Fleet& fleet) {
  Strings warnings;
  if (!fleet.enabled) return warnings;
  for (const AgentSettings& agent : fleet.agents) append(warnings, faults_of(agent));
  return warnings;
}

const AgentSettings& kickable_agent(const Fleet& fleet, const std::string& name) {
  const auto agent = std::ranges::find(fleet.agents, name, &AgentSettings::name);
  if (!fleet.enabled) fail(Status::refused, "{}", sandbox_is_off().message);
  const Strings faults = faults_of(agent == fleet.agents.end() ? AgentSettings{name} : *agent);
  if (!faults.empty()) fail(Status::refused, "{}", join(faults, ". And "));
  return *agent;
}

Path kick_workspaces(const AgentSettings& agent, const UserFolders& folders) {
  return agent.workspace_dir.value_or(agent.runtime == "job" ? agent.job.claim_mount / "agents/sandbox"
                                                             : folders.state / "kicks/work");
}

std::optional<GitHubApp> read_github_app(const Config& config, const Environment& env) {
  const Node& node = config.root["github"];
  GitHubApp app{filled_in(node["app_id"], env), filled_in(node["installation_id"], env)};
  if (app.id.empty()) return std::nullopt;
  if (!app.installation.empty()) app.installation = text("{}", parse_whole(app.installation, 1, INT64_MAX));
  const std::string key_file = filled_in(node.required("key_file"), env);
  if (key_file.empty()) node["key_file"].reject("key_file is empty; name the App's private key");
  app.key_file = resolve_path(key_file, config.home, config.file.parent_path());
  const std::string base_url = filled_in(node["base_url"], env);
  app.api_url = filled_in(node["api_url"], env);
  if (app.api_url.empty())
    app.api_url = base_url.empty() || base_url == "https://github.com" ? "https://api.github.com"
                                                                       : base_url + "/api/v3";
  const auto site = Url::parse(base_url.empty() ? app.api_url : base_url);
  if (!site || !Url::parse(app.api_url))
    node.reject("github's api_url and base_url must start with https://");
  app.host = site->destination.host;
  if (base_url.empty() && app.host.starts_with("api.")) app.host.erase(0, app.host.find('.') + 1);
  return app;
}

}  // namespace hive
