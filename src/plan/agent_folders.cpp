#include "plan/draft.h"

namespace hive {
namespace {

void share_logins(Draft& draft, BackendHome& home) {
  for (const Login& login : draft.backend().logins) {
    const Path outside = login_file(draft, login);
    home.logins.push_back({outside, login});
    if (!draft.machine.exists(outside)) continue;
    const std::string keys = join(login.keys, ", ");
    const std::string part =
        keys.starts_with('!') ? text(" (without {})", replace_all(keys, "!", "")) : text(" (only {})", keys);
    draft.plan.notes.push_back(text("The login in {} goes inside{}, where the agent can read it", outside,
                                    keys.empty() ? "" : part));
  }
}

}  // namespace

Path backend_home(const UserFolders& folders, const std::string& backend, std::optional<uid_t> other_user) {
  return folders.state / "homes" / (other_user ? text("{}@{}", backend, *other_user) : backend);
}

void grant_agent_folders(Draft& draft, Account agent) {
  Plan& plan = draft.plan;
  if (const auto& home = draft.profile().private_home) {
    plan.home = {resolved(draft.machine, *home)};
    return;
  }
  const auto own = [&](const Path& folder) {
    append_unique(plan.private_folders, folder.parent_path());
    plan.agent_folders[folder] = agent;
  };
  // The cache must not lie below local mode's cache root, which every agent in local mode can write.
  const Path cache = cache_root(draft, draft.folders.cache) / "workspaces" /
                     digest(text("{}:{}", agent.uid, draft.workspace));
  own(cache);
  grant_cache(draft, cache);
  if (draft.request.backend == nullptr) return;

  const bool is_operator = agent.uid == draft.machine.account().uid;
  Path folder =
      backend_home(draft.folders, plan.backend, is_operator ? std::nullopt : std::optional(agent.uid));
  // An operator who moved a login folder is using another account, which gets another home.
  for (const Login& login : draft.backend().logins) {
    const auto moved = lookup(draft.request.env, login.folder_variable);
    if (moved && !mentions(folder.filename().native(), "+")) folder += "+" + digest(*moved).substr(0, 8);
  }
  // Runs share a home, so cleaning the usual one would take the deny rules from an agent that is running.
  if (draft.policy().setup == SetupChoice::none) folder += "+clean";
  BackendHome home{resolved(draft.machine, folder), draft.folders.state / "logins" / folder.filename(), {}};
  own(home.folder);
  plan.private_folders.push_back(home.sync_folder);
  share_logins(draft, home);
  plan.home = std::move(home);
}

}  // namespace hive
