#include "policy/load.h"

#include "policy/agents.h"
#include "policy/grant.h"
#include "policy/options.h"
#include "policy/project.h"
#include "policy/secrets.h"
#include "support/files.h"
#include "support/glob.h"
#include "support/units.h"

namespace hive {
namespace {

// Resolves the symlinks in as much of a glob as names a folder that exists.
std::string with_real_start(const Path& pattern) {
  if (const auto real = real_path(pattern)) return escape_glob(*real);
  return Path(with_real_start(pattern.parent_path())) / pattern.filename();
}

// Each key is a folder or a glob, and covers the folders below it too.
void read_workspace_sections(const Config& config, const Path& workspace, Policy& policy) {
  for (const Node& entry : config.root["workspaces"].as_map()) {
    const Path pattern = resolve_path(entry.key, config.home, config.file.parent_path());
    const Strings globs{pattern, escape_glob(pattern), with_real_start(pattern)};
    bool matches = false;
    for (Path folder : {workspace, real_path(workspace).value_or(workspace)}) {
      for (; folder.has_relative_path(); folder = folder.parent_path())
        matches = matches || matches_any_glob(globs, folder);
    }
    // A mistake in another workspace's section is reported too.
    Policy unused;
    read_policy_section(config, policy_section_in(entry), matches ? policy : unused);
  }
}

Policy configured_policy(const Config& config, const Flags& flags, const Environment& env,
                         const Path& current) {
  Policy chosen{.workspace = current};
  read_policy_choices(flags, env, config.home, current, chosen);
  Policy policy{.workspace = chosen.workspace};
  read_policy_section(config, config.root["policy"], policy);
  read_workspace_sections(config, policy.workspace, policy);
  read_saved_grants(user_folders(env), policy);
  return policy;
}

void read_git_sections(const Config& config, const Environment& env, GitPolicy& git) {
  if (git.access == GitAccess::none) return;
  const AgentSettings shared = read_fleet(config).shared;
  git.protected_paths = shared.protected_paths;
  git.fixture_paths = shared.fixture_paths;
  git.app = read_github_app(config, env);
}

Strings limit_arguments(const Limits& limits) {
  Strings args;
  const auto& [memory, cpus, pids] = limits;
  if (memory.asked) append(args, Strings{"--memory", memory.value == 0 ? "none" : show_size(memory.value)});
  if (cpus.asked) append(args, Strings{"--cpus", cpus.value == 0 ? "none" : text("{}", cpus.value)});
  if (pids.asked) append(args, Strings{"--pids", pids.value == 0 ? "none" : text("{}", pids.value)});
  return args;
}

}  // namespace

Policy load_policy(const Flags& flags, const Environment& env, const Path& current) {
  const Config config = load_config(flags, env, current);
  Policy policy = configured_policy(config, flags, env, current);
  for (const ProjectPolicy& project : find_project_policies(policy.workspace, config.home))
    follow_project_policy(project, is_trusted(project, user_folders(env)), policy);
  read_policy_choices(flags, env, config.home, current, policy);
  read_git_sections(config, env, policy.git);
  return policy;
}

void read_git_sections(Policy& policy, const Environment& env) {
  const Flags flags = policy.config_file ? Flags{{"config", {*policy.config_file}}} : Flags{};
  read_git_sections(load_config(flags, env, "/"), env, policy.git);
}

Policy load_operators_policy(const Flags& flags, const Environment& env, const Path& current) {
  return configured_policy(load_config(flags, env, current), flags, env, current);
}

Policy load_own_policy(const Config& config, const Node& section, const Flags& flags,
                       const Environment& env) {
  Policy policy;
  read_policy_section(config, config.root["policy"], policy);
  policy.write = policy.read = {};
  policy.env_pass = policy.hide = policy.protect = {};
  policy.git = {};
  policy.checkpoint.is_wanted.reset();
  policy.secrets = {};
  policy.uses_registry_logins = policy.logins.asked = false;
  read_policy_section(config, section, policy);
  read_policy_choices(flags, env, config.home, "/", policy);
  read_git_sections(config, current_environment(), policy.git);
  policy.start_folder = policy.cache_root = std::nullopt;
  return policy;
}

std::string parse_word(std::string_view spelling) {
  if (spelling.empty() || spelling.starts_with('-') || shell_quote(spelling) != spelling) {
    fail(Status::usage, "'{}' is not a plain name; remove spaces, quotes and leading dashes", spelling);
  }
  return std::string(spelling);
}

Environment policy_variables(const Policy& policy) {
  Environment env;
  if (policy.start_folder) env["HIVE_AGENT_CWD"] = *policy.start_folder;
  if (policy.cache_root) env["HIVE_AGENT_CACHE_DIR"] = *policy.cache_root;
  if (policy.container.engine) env["HIVE_CONTAINER_RUNTIME"] = *policy.container.engine;
  if (policy.container.oci_runtime) env["HIVE_CONTAINER_OCI_RUNTIME"] = *policy.container.oci_runtime;
  return env;
}

Strings policy_arguments(const Policy& policy) {
  Strings args;
  const auto add = [&](const char* flag, const auto& value) {
    append(args, Strings{flag, text("{}", value)});
  };
  add("--workspace", policy.workspace);
  for (const Path& path : policy.write) add("--write", path);
  for (const Path& path : policy.read) add("--read", path);
  for (const auto& pattern : policy.hide) add("--hide", pattern);
  for (const auto& pattern : policy.protect) add("--protect", pattern);
  if (policy.git_settings != GitSettingsChoice::separate)
    add("--git-settings", git_settings_names.name(policy.git_settings));
  for (const auto& name : policy.env_pass) add("--env", name);
  for (const auto& [name, value] : policy.env_set) {
    add("--env", is_secret(name, value) ? name : text("{}={}", name, value));
  }
  if (policy.setup != SetupChoice::mine) add("--setup", setup_names.name(policy.setup));
  const NetworkPolicy& network = policy.network;
  if (network.mode.asked) add("--network", network_mode_names.name(network.mode.value));
  for (const HostRule& rule : network.allow) add("--allow", rule.spelling);
  for (const HostRule& rule : network.deny) add("--deny", rule.spelling);
  for (const Port port : network.host_ports) add("--host-port", port);
  for (const Port port : network.publish) add("--publish", port);
  if (policy.git.access != GitAccess::none) add("--git", git_access_names.name(policy.git.access));
  for (const auto& pattern : policy.git.repositories) add("--git-repo", pattern);
  if (policy.uses_registry_logins) args.emplace_back("--registry-logins");
  for (const SecretGrant& secret : policy.secrets) add("--secret", secret.spelling);
  if (policy.logins.asked) add("--logins", login_place_names.name(policy.logins.value));
  if (const auto is_wanted = policy.checkpoint.is_wanted)
    args.emplace_back(*is_wanted ? "--checkpoint" : "--no-checkpoint");
  if (policy.checkpoint.limit != CheckpointPolicy{}.limit)
    add("--checkpoint-limit", show_size(policy.checkpoint.limit));
  if (!policy.briefs_agent) args.emplace_back("--no-briefing");
  if (!policy.notifies) args.emplace_back("--no-notifications");
  append(args, limit_arguments(policy.limits));
  if (policy.timeout) add("--timeout", show_duration(*policy.timeout));
  if (policy.container.image) add("--image", *policy.container.image);
  if (policy.config_file) add("--config", *policy.config_file);
  if (policy.matrix_file) add("--matrix", *policy.matrix_file);
  return args;
}

}  // namespace hive
