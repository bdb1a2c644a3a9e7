#include "plan/draft.h"
#include "policy/secrets.h"

namespace hive {

void build_environment(Draft& draft, const Strings& allowed) {
  const Policy& policy = draft.policy();
  Strings passed = allowed;
  append(passed, draft.common().variables);
  if (!draft.profile().shares_toolchains) passed.clear();
  Strings named = policy.env_pass;
  if (draft.request.backend != nullptr) {
    append(passed, draft.backend().variables);
    append(named, draft.backend().credentials);
    append(draft.plan.secret_variables, draft.backend().credentials);
  }

  Environment& env = draft.plan.command.env;
  for (const auto& [name, value] : draft.request.env) {
    // Only its exact name lets a credential in. A pattern never does.
    if (contains(passed, name) || (matches_any(name, passed) && !is_credential_name(name))) env[name] = value;
  }
  // With a private home, build tools keep their caches in their usual places in it.
  if (!draft.profile().private_home) {
    for (const auto& [name, value] : render_env(draft.common().caches, draft.variables)) env[name] = value;
  }
  if (!draft.profile().has_managed_workspace) env["PWD"] = policy.start_folder.value_or(policy.workspace);
  for (const auto& name : named) {
    if (const auto found = draft.request.env.find(name); found != draft.request.env.end()) {
      env[name] = found->second;
    }
  }
  for (const auto& [name, value] : policy.env_set) env[name] = value;
}

}  // namespace hive
