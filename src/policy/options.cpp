#include "policy/options.h"

#include "policy/git_location.h"
#include "support/units.h"

namespace hive {
namespace {

// An input is one value from a flag, a variable or the config, with the folders that a path in it starts
// from.
struct Input {
  std::string_view text;
  const Path& home;
  const Path& base;

  [[nodiscard]] Path path() const { return resolve_path(text, home, base); }
  [[nodiscard]] bool is_none() const { return lower(text) == "none"; }
};

void set_memory(Limits& limits, const Input& in) {
  // The container engines accept no smaller limit.
  constexpr std::uint64_t least = 6 << 20;
  limits.memory = {in.is_none() ? 0 : parse_size(in.text), true};
  if (!in.is_none() && limits.memory.value < least) {
    fail(Status::usage, "'{}' is under 6m; add a unit, as in 512m or 4g", in.text);
  }
}

void set_cpus(Limits& limits, const Input& in) {
  limits.cpus = {in.is_none() ? 0 : parse_positive(in.text), true};
}

void set_pids(Limits& limits, const Input& in) {
  limits.pids = {in.is_none() ? 0 : parse_whole(in.text, 1, 4'194'304), true};
}

template <void (*Set)(Limits&, const Input&)>
void everywhere(Policy& policy, const Input& in) {
  Set(policy.limits, in);
  Set(policy.container.limits, in);
}

template <void (*Set)(Limits&, const Input&)>
void in_containers(Policy& policy, const Input& in) {
  Set(policy.container.limits, in);
}

void add_denied_command(Policy& policy, const Input& in) {
  if (!is_command_name(in.text))
    fail(Status::usage, "'{}' is not a plain command name; leave out folders and spaces", in.text);
  append_unique(policy.denied_commands, in.text);
}

template <Strings Policy::*List>
void add_pattern(Policy& policy, const Input& in) {
  std::string pattern(in.text.starts_with("~/") ? in.path().native() : in.text);
  while (pattern.ends_with('/')) pattern.pop_back();
  if (pattern.starts_with("./")) pattern.erase(0, 1);
  if (pattern.empty() || pattern.starts_with('!') || contains(split(pattern, '/'), ".."))
    fail(Status::usage,
         "'{}' is not a pattern for files in the workspace; write one such as .env or 'keys/*.pem'", in.text);
  append_unique(policy.*List, pattern);
}

void add_variable(Policy& policy, const Input& in) {
  const size_t equals = in.text.find('=');
  const std::string name(in.text.substr(0, equals));
  if (!is_variable_name(name))
    fail(Status::usage, "'{}' is not a variable's name; write NAME or NAME=VALUE", name);
  if (equals == std::string_view::npos) {
    policy.env_set.erase(name);
    append_unique(policy.env_pass, name);
  } else {
    policy.env_set[name] = in.text.substr(equals + 1);
  }
}

void add_repository(Policy& policy, const Input& in) {
  std::ignore = parse_repository_pattern(in.text);
  append_unique(policy.git.repositories, in.text);
}

// A flag without a value gives an empty text.
bool is_switched_on(const Input& in) {
  if (in.text.empty() || is_true(in.text)) return true;
  if (!contains(Strings{"false", "no", "off", "0"}, lower(in.text)))
    fail(Status::usage, "'{}' is not a switch; write true or false", in.text);
  return false;
}

// An option lists every way to set one part of the policy.
struct Option {
  FlagSpec flag;
  // The key is relative to the config's `policy` section.
  std::string_view config_key;
  std::string_view variable;
  void (*apply)(Policy&, const Input&);
};

const std::vector<Option>& options() {
  using P = Policy&;
  using I = const Input&;
  static const std::vector<Option> all{
      {{"workspace", "DIR", "the folder to work in (default: the current one)"},
       "",
       "HIVE_WORKSPACE_DIR",
       [](P p, I in) { p.workspace = in.path(); }},
      {{}, "", "HIVE_AGENT_CWD", [](P p, I in) { p.start_folder = in.path(); }},
      {{}, "", "HIVE_AGENT_CACHE_DIR", [](P p, I in) { p.cache_root = in.path(); }},
      {{"write", "DIR", "one more folder to write in", true},
       "write",
       "",
       [](P p, I in) { append_unique(p.write, in.path()); }},
      {{"read", "PATH", "one more file or folder to read", true},
       "read",
       "",
       [](P p, I in) { append_unique(p.read, in.path()); }},
      {{"hide", "GLOB", "keep these files in the workspace from the agent", true},
       "hide",
       "",
       add_pattern<&Policy::hide>},
      {{"protect", "GLOB",
        "make these paths in the workspace read-only; autorun names all that the host runs", true},
       "protect",
       "",
       add_pattern<&Policy::protect>},
      {{"git-settings", "WHICH",
        "separate (default) gives the agent git settings and hooks of its own; shared does not"},
       "git_settings",
       "",
       [](P p, I in) { p.git_settings = git_settings_names.parse(lower(in.text)); }},
      {{"env", "NAME[=VALUE]", "pass or set a variable", true}, "env.pass", "", add_variable},
      {{.repeats = true}, "denied_commands", "", add_denied_command},
      {{"setup", "WHICH",
        "mine (default) copies your set-up in, none gives a clean home, shared one for all workspaces"},
       "setup",
       "",
       [](P p, I in) { p.setup = setup_names.parse(lower(in.text)); }},
      {{"network", "MODE", "none, restricted (default) or open"},
       "network.mode",
       "",
       [](P p, I in) {
         p.network.mode = {network_mode_names.parse(lower(in.text)), true};
       }},
      {{"allow", "HOST[:PORT]", "let the agent reach a name, *.suffix, address or CIDR", true},
       "network.allow",
       "",
       [](P p, I in) { p.network.allow.push_back(HostRule::parse(in.text)); }},
      {{"deny", "HOST", "keep the agent from it, whatever is allowed", true},
       "network.deny",
       "",
       [](P p, I in) { p.network.deny.push_back(HostRule::parse(in.text)); }},
      {{"host-port", "N", "let the agent reach this port of the host's loopback", true},
       "network.host_ports",
       "",
       [](P p, I in) { append_unique(p.network.host_ports, parse_port(in.text)); }},
      {{"publish", "N", "show the agent's port on the host's loopback", true},
       "network.publish",
       "",
       [](P p, I in) { append_unique(p.network.publish, parse_port(in.text)); }},
      {{"git", "ACCESS",
        "none (default), read or push: let git and gh use your credentials, which stay outside"},
       "git",
       "",
       [](P p, I in) { p.git.access = git_access_names.parse(lower(in.text)); }},
      {{"git-repo", "HOST/OWNER/NAME",
        "one more repository for --git, besides the workspace's remotes; * matches a name", true},
       "git_repos",
       "",
       add_repository},
      {{"registry-logins", "",
        "read your private npm, pip, cargo, Go and Maven registries; the logins stay outside"},
       "registry_logins",
       "",
       [](P p, I in) { p.uses_registry_logins = is_switched_on(in); }},
      {{"secret", "NAME@HOST", "let the agent send this variable to that host, without seeing it", true},
       "secrets",
       "",
       [](P p, I in) { append_unique(p.secrets, SecretGrant::parse(in.text)); }},
      {{"logins", "WHERE",
        "outside (default) gives the CLI placeholders for its login; inside gives it the real one"},
       "logins",
       "",
       [](P p, I in) {
         p.logins = {login_place_names.parse(lower(in.text)), true};
       }},
      {{"checkpoint", "", "take a checkpoint for `undo`, and do not start without one"},
       "checkpoint",
       "",
       [](P p, I in) { p.checkpoint.is_wanted = is_switched_on(in); }},
      {{"no-checkpoint", "", "take none"}, "", "", [](P p, I /*in*/) { p.checkpoint.is_wanted = false; }},
      {{"checkpoint-limit", "SIZE", "how much a checkpoint may hold (default: 4g)"},
       "checkpoint_limit",
       "",
       [](P p, I in) { p.checkpoint.limit = parse_size(in.text); }},
      {{}, "checkpoint_store_limit", "", [](P p, I in) { p.checkpoint.store_limit = parse_size(in.text); }},
      {{}, "briefing", "", [](P p, I in) { p.briefs_agent = is_switched_on(in); }},
      {{"no-briefing", "", "do not tell the agent that it is confined"},
       "",
       "",
       [](P p, I /*in*/) { p.briefs_agent = false; }},
      {{}, "notifications", "", [](P p, I in) { p.notifies = is_switched_on(in); }},
      {{"no-notifications", "", "do not ring when a host is denied or a port is opened"},
       "",
       "",
       [](P p, I /*in*/) { p.notifies = false; }},
      {{"memory", "SIZE", "memory limit, or none"}, "resources.memory", "", everywhere<set_memory>},
      {{}, "", "HIVE_CONTAINER_MEMORY", in_containers<set_memory>},
      {{"cpus", "N", "CPU limit, or none"}, "resources.cpus", "", everywhere<set_cpus>},
      {{}, "", "HIVE_CONTAINER_CPUS", in_containers<set_cpus>},
      {{"pids", "N", "limit on processes and threads, or none"}, "resources.pids", "", everywhere<set_pids>},
      {{}, "resources.disk", "", [](P p, I in) { p.disk = parse_size(in.text); }},
      {{"timeout", "DURATION", "end the run with status 124 after this long"},
       "resources.timeout",
       "",
       [](P p, I in) { p.timeout = in.is_none() ? std::nullopt : std::optional(parse_duration(in.text)); }},
      {{"image", "NAME", "the container image"},
       "",
       "HIVE_CONTRIBUTOR_IMAGE",
       [](P p, I in) { p.container.image = parse_word(in.text); }},
      {{}, "", "HIVE_CONTAINER_RUNTIME", [](P p, I in) { p.container.engine = in.text; }},
      {{},
       "",
       "HIVE_CONTAINER_OCI_RUNTIME",
       [](P p, I in) { p.container.oci_runtime = parse_word(in.text); }},
      {{"config", "FILE", "read this instead of hive/launch.yaml in the config folder"},
       "",
       "",
       [](P p, I in) { p.config_file = in.path(); }},
      {{"matrix", "FILE", "read this instead of the built-in backends.conf"},
       "",
       "",
       [](P p, I in) { p.matrix_file = in.path(); }},
  };
  return all;
}

void read_security(const Node& node, Security& security) {
  node.allow_keys({"drop_capabilities", "no_new_privileges", "read_only_root", "run_as_non_root"});
  security.asked = security.asked || !node.items.empty();
  const auto read = [&](const char* key, bool& value) {
    if (node[key]) value = node[key].as_bool();
  };
  read("drop_capabilities", security.drop_capabilities);
  read("no_new_privileges", security.no_new_privileges);
  read("read_only_root", security.read_only_root);
  const Node& user = node["run_as_non_root"];
  if (user.kind != Node::Kind::map) return read("run_as_non_root", security.run_as_non_root);
  user.allow_keys({"uid", "gid"});
  const auto id = [&](const char* key) {
    return static_cast<uid_t>(
        user.required(key).as([](auto& value) { return parse_whole(value, 1, INT32_MAX); }));
  };
  security.account = {id("uid"), id("gid")};
}

}  // namespace

void read_policy_section(const Config& config, const Node& section, Policy& policy) {
  section.allow_keys({"write",
                      "read",
                      "hide",
                      "protect",
                      "git_settings",
                      "env",
                      "denied_commands",
                      "setup",
                      "network",
                      "resources",
                      "security",
                      "git",
                      "git_repos",
                      "registry_logins",
                      "secrets",
                      "logins",
                      "checkpoint",
                      "checkpoint_limit",
                      "checkpoint_store_limit",
                      "briefing",
                      "notifications"});
  section["env"].allow_keys({"pass", "set"});
  section["network"].allow_keys({"mode", "allow", "deny", "host_ports", "publish"});
  section["resources"].allow_keys({"memory", "cpus", "pids", "disk", "timeout"});
  read_security(section["security"], policy.security);
  const Path base = config.file.parent_path();
  for (const Option& option : options()) {
    const Node* node = &section;
    for (const auto& key : split(option.config_key, '.')) node = &(*node)[key];
    if (option.config_key.empty() || !*node) continue;
    for (const Node& item : option.flag.repeats ? node->as_list() : std::vector{*node}) {
      item.as([&](const std::string& value) { option.apply(policy, {value, config.home, base}); });
    }
  }
  for (const Node& entry : section["env"]["set"].as_map()) {
    if (!is_variable_name(entry.key)) entry.reject(text("'{}' is not a variable's name", entry.key));
    policy.env_set[entry.key] = entry.text_or("");
  }
}

void read_policy_choices(const Flags& flags, const Environment& env, const Path& home, const Path& current,
                         Policy& policy) {
  const auto apply = [&](const Option& option, const std::string& source, const std::string& value) {
    try {
      option.apply(policy, {value, home, current});
    } catch (const Error& error) {
      fail(Status::usage, "{}: {}", source, error.what());
    }
  };
  for (const Option& option : options()) {
    if (const auto value = lookup(env, option.variable)) apply(option, std::string(option.variable), *value);
  }
  for (const Option& option : options()) {
    const auto given = flags.find(option.flag.name);
    if (given == flags.end()) continue;
    for (const auto& value : option.flag.value.empty() ? Strings{""} : given->second)
      apply(option, "--" + given->first, value);
  }
}

std::vector<FlagSpec> policy_flags() {
  std::vector<FlagSpec> flags;
  for (const Option& option : options()) {
    if (!option.flag.name.empty()) flags.push_back(option.flag);
  }
  return flags;
}

const Node& policy_section_in(const Node& node) {
  if (std::ranges::none_of(node.as_map(), [](const Node& item) { return item.key == "policy"; })) return node;
  node.allow_keys({"policy"});
  return node["policy"];
}

}  // namespace hive
