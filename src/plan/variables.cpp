#include "plan/draft.h"
#include "plan/provider_settings.h"
#include "policy/secrets.h"

namespace hive {
namespace {

// Hive's prompts name folders by these variables, so each must hold the path that the agent sees.
void set_hive_folders(Draft& draft) {
  Environment& env = draft.plan.command.env;
  const auto is_set = [&](const char* name) { return lookup(draft.request.env, name).has_value(); };
  if (is_set("HIVE_WORKSPACE_DIR") || is_set("HIVE_AGENT_CWD"))
    env["HIVE_WORKSPACE_DIR"] = inside_path(draft, draft.workspace);
  if (is_set("HIVE_AGENT_CWD")) env["HIVE_AGENT_CWD"] = inside_path(draft, draft.plan.command.cwd);
  const Strings& cache = draft.variables["cache"];
  if (is_set("HIVE_AGENT_CACHE_DIR") && !cache.empty()) env["HIVE_AGENT_CACHE_DIR"] = cache.front();
}

// A Job on Kubernetes has no proxy, so these are all that tells its CLI of another built-in provider.
Strings variables_of_choices(const Draft& draft) {
  const ProviderSettings found{.variables = draft.request.env};
  Strings names;
  for (const ProviderChoice& choice : draft.backend().providers.choices) {
    if (is_chosen(draft, found, choice)) append(names, plain_variables(choice));
  }
  return names;
}

// A choice that lists such a variable under another key too has its own way to pass it on, or to say why not.
void name_withheld_conditions(Draft& draft) {
  Strings handled;
  for (const SecretGrant& grant : draft.policy().secrets) handled.push_back(grant.name);
  const auto& choices = draft.backend().providers.choices;
  for (const ProviderChoice& choice : choices) {
    for (const Strings* names : {&choice.keys, &choice.credentials, &choice.needs}) append(handled, *names);
  }
  for (const ProviderChoice& choice : choices) {
    for (const auto& name : choice.when) {
      if (!is_credential_name(name) || !lookup(draft.request.env, name) ||
          draft.plan.command.env.contains(name) || contains(handled, name))
        continue;
      append_unique(
          draft.plan.warnings,
          text("{0} is named like a secret, so `when` in the matrix does not pass it on; --env {0} does",
               name));
    }
  }
}

}  // namespace

void build_environment(Draft& draft, const Strings& allowed) {
  const Policy& policy = draft.policy();
  Strings passed = allowed;
  append(passed, draft.common().variables);
  if (!draft.profile().shares_toolchains) passed.clear();
  Strings named = policy.env_pass;
  if (draft.request.backend != nullptr) {
    append(passed, draft.backend().variables);
    append(passed, variables_of_choices(draft));
    append(named, draft.backend().credentials);
    append(draft.plan.secret_variables, draft.backend().credentials);
  }

  Environment& env = draft.plan.command.env;
  for (const auto& [name, value] : draft.request.env) {
    // Only its exact name lets a credential in. A pattern never does.
    if (contains(passed, name) || (matches_any(name, passed) && !is_credential_name(name))) env[name] = value;
  }
  for (const auto& [name, value] : draft.request.env) {
    if (!copies_tool_settings(draft) || !matches_any(name, draft.common().tool_variables)) continue;
    // A path or a proxy of the operator's cannot be reached from inside.
    if (!value.starts_with('/') && !is_secret(name, value) && !lower(name).ends_with("_proxy"))
      env[name] = value;
  }
  // With a private home, build tools keep their caches in their usual places in it.
  if (!draft.profile().private_home) {
    for (const auto& [name, value] : render_env(draft.common().caches, draft.variables)) env[name] = value;
  }
  if (!draft.profile().has_managed_workspace) env["PWD"] = policy.start_folder.value_or(policy.workspace);
  if (draft.profile().shares_toolchains) set_hive_folders(draft);
  for (const auto& name : named) {
    if (const auto found = draft.request.env.find(name); found != draft.request.env.end()) {
      env[name] = found->second;
    }
  }
  for (const auto& [name, value] : policy.env_set) env[name] = value;
  if (draft.request.backend != nullptr) name_withheld_conditions(draft);
}

}  // namespace hive
