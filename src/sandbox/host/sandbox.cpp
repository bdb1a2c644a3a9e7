#include "sandbox/host/sandbox.h"

#include "policy/load.h"
#include "support/json.h"
#include "support/store.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr const char* record_file = "sandbox.json";

Flags only_flags(Flags flags, const Strings& names) {
  std::erase_if(flags, [&](const auto& flag) { return !contains(names, flag.first); });
  return flags;
}

Strings lifetime_names() {
  return {"idle-timeout", "deadline", "auto-extend", "persist"};
}

Flags sticky_flags(const Flags& given, const Environment& env) {
  Strings names = lifetime_names();
  for (const FlagSpec& flag : policy_flags()) names.emplace_back(flag.name);
  std::erase_if(names, [](const auto& name) { return name == "env" || name == "timeout"; });
  return with_whole_paths(only_flags(given, names), env);
}

// The provider, environment and tenant are fixed when a sandbox is made.
void check_identity(const SandboxRecord& record, const Flags& flags) {
  const StringMap fixed{{"provider", provider_names.name(record.provider)},
                        {"environment", record.environment},
                        {"tenant", record.tenant}};
  for (const auto& [flag, value] : fixed) {
    auto given = last_value(flags, flag);
    if (given && flag == "provider") given = provider_names.name(provider_names.parse(*given));
    if (!given || given == value) continue;
    fail(Status::usage, "the sandbox {} has {}; leave out --{}, use another name, or destroy it first",
         record.name, value.empty() ? "no " + flag : text("the {} {}", flag, value), flag);
  }
}

void choose_identity(Sandbox& sandbox, const Flags& flags, const Environment& env) {
  sandbox.id = random_hex(8);
  const auto provider = last_value(flags, "provider");
  // A caller who names an image wants that image's programs, which the jail would not have.
  const bool implies_container =
      sandbox.recipe.provider == ProviderKind::jail && sandbox.recipe.name.empty() && flags.contains("image");
  sandbox.provider = provider            ? provider_names.parse(*provider)
                     : implies_container ? ProviderKind::container
                                         : sandbox.recipe.provider;
  if (const auto tenant = last_value(flags, "tenant")) sandbox.tenant = check_name(*tenant, "a tenant");
  if (!sandbox.tenant.empty() && !sandbox.recipe.per_tenant)
    fail(Status::usage,
         "--tenant needs an --environment with `per_tenant: true`; without it, tenants would share a "
         "snapshot");
  for (const auto& [name, value] : env) {
    if (matches_any(name, {"HIVE_CONTAINER_*", "HIVE_CONTRIBUTOR_IMAGE"})) sandbox.variables[name] = value;
  }
  sandbox.space = sandbox.recipe.cluster.space;
}

}  // namespace

Path sandboxes_folder() {
  return user_folders(current_environment()).state / "sandboxes";
}

std::optional<SandboxRecord> find_sandbox(const std::string& name) {
  const Path folder = sandboxes_folder() / name;
  const auto json = load_record(folder / record_file);
  if (!json) return std::nullopt;
  try {
    return SandboxRecord{name,
                         folder,
                         json->at("id"),
                         provider_names.parse(json->at("provider").get<std::string>()),
                         json->at("environment"),
                         json->at("tenant"),
                         json->at("flags").get<Flags>(),
                         json->at("variables").get<Environment>(),
                         json->at("namespace"),
                         json->at("evolving"),
                         json->at("provisions")};
  } catch (const Json::exception&) {
    fail(Status::boundary_failed, "{} is damaged; mend it, or move its folder away", folder / record_file);
  }
}

SandboxRecord stored_sandbox(const std::string& name) {
  if (auto record = find_sandbox(check_name(name, "a sandbox"))) return std::move(*record);
  fail(Status::usage, "there is no sandbox '{}'; `hive-launch sandbox ls` lists them", name);
}

void store_sandbox(const SandboxRecord& record) {
  const Json json{{"id", record.id},
                  {"provider", provider_names.name(record.provider)},
                  {"environment", record.environment},
                  {"tenant", record.tenant},
                  {"flags", record.flags},
                  {"variables", record.variables},
                  {"namespace", record.space},
                  {"evolving", record.evolving},
                  {"provisions", record.provisions}};
  store_record(record.folder / record_file, json);
}

std::string Sandbox::fingerprint() const {
  Policy fixed = policy;
  fixed.env_pass = {};
  fixed.env_set = {};
  fixed.timeout.reset();
  fixed.config_file.reset();
  fixed.checkpoint = {};
  fixed.briefs_agent = fixed.notifies = true;
  Strings words = policy_arguments(fixed);
  append(words, fixed.denied_commands);
  append(words, spellings(fixed.network.only));
  const Security& security = fixed.security;
  const Account account = security.account.value_or(Account{});
  words.push_back(text("{} {} {} {} {}:{}", security.drop_capabilities, security.no_new_privileges,
                       security.read_only_root, security.run_as_non_root, account.uid, account.gid));
  return digest(pack(words));
}

Environment Sandbox::command_variables() const {
  Environment env = policy.env_set;
  for (const auto& variable : current_environment()) {
    if (contains(policy.env_pass, variable.first)) env.insert(variable);
  }
  return env;
}

Sandbox describe_sandbox(const std::string& name, const Flags& flags) {
  auto record = find_sandbox(check_name(name, "a sandbox"));
  return describe_sandbox(record ? std::move(*record) : SandboxRecord{name, sandboxes_folder() / name},
                          flags);
}

Sandbox describe_sandbox(SandboxRecord record, const Flags& flags) {
  if (flags.contains("workspace"))
    fail(Status::usage, "a sandbox has a workspace of its own; leave out --workspace, and use `sandbox cp`");
  const Environment env = current_environment();
  const bool is_new = record.id.empty();
  if (is_new) record.environment = last_value(flags, "environment").value_or("");
  if (!is_new) check_identity(record, flags);
  Sandbox sandbox{std::move(record)};
  for (const auto& [name, values] : sticky_flags(flags, env)) {
    Strings& stored = sandbox.flags[name];
    if (name != "deny") stored.clear();
    for (const auto& value : values) append_unique(stored, value);
  }
  const Config config = load_config(sandbox.flags, env, "/");
  sandbox.recipe = read_recipe(config, sandbox.environment);
  if (is_new) choose_identity(sandbox, flags, env);
  sandbox.evolving = sandbox.recipe.evolving && !sandbox.provisions;

  Flags all = command_flags(flags);
  all.insert(sandbox.flags.begin(), sandbox.flags.end());
  if (sandbox.recipe.image) all.emplace("image", Strings{*sandbox.recipe.image});
  sandbox.policy = load_own_policy(config, sandbox.recipe.policy, all, sandbox.variables);
  sandbox.policy.workspace = sandbox.tree() / "workspace";
  for (const auto& rule : all[only_hosts_flag]) sandbox.policy.network.only.push_back(HostRule::parse(rule));
  // As in a Containerfile, the init script may install system packages.
  if (sandbox.provisions && sandbox.provider == ProviderKind::container && !sandbox.policy.security.asked)
    sandbox.policy.security = {.drop_capabilities = false, .read_only_root = false, .run_as_non_root = false};
  sandbox.lifetime_flags = only_flags(flags, lifetime_names());
  // This checks the values now, so that a bad one is reported before anything starts.
  with_flags({}, sandbox.lifetime_flags);
  return sandbox;
}

Flags command_flags(const Flags& flags) {
  return only_flags(flags, {"env", "timeout"});
}

Lifetime with_flags(Lifetime lifetime, const Flags& flags) {
  if (const auto idle = last_value(flags, "idle-timeout")) lifetime.idle = parse_duration(*idle);
  if (const auto term = last_value(flags, "deadline"))
    lifetime.deadline = lower(*term) == "none" ? std::nullopt : std::optional(parse_duration(*term));
  lifetime.auto_extend = lifetime.auto_extend || flags.contains("auto-extend");
  lifetime.persist = lifetime.persist || flags.contains("persist");
  return lifetime;
}

}  // namespace hive
