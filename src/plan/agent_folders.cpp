#include "plan/credentials.h"

namespace hive {
namespace {

constexpr size_t max_readable_name = 40;

void share_logins(Draft& draft, BackendHome& home, const Path& shared) {
  home.login_place = draft.policy().logins.value;
  const Path kept = sync_folder_of(draft.folders.state, shared) / "made-inside";
  for (const Login& login : draft.backend().logins) {
    const Path outside = login_file(draft, login);
    const bool exists = draft.machine.exists(outside);
    const std::string name = token_store_prefix + login.file.filename().native();
    const Path store = kept / name;
    if (exists || draft.policy().setup == SetupChoice::shared) {
      // Beside the operator's own login, what is saved inside belongs to one home, and must not replace
      // another's.
      home.logins.push_back(
          {outside, login, false, exists && !draft.machine.exists(store) ? home.sync_folder / name : store});
    } else {
      append_unique(draft.plan.private_folders, kept);
      Login whole = login;
      std::erase_if(whole.keys, [](const std::string& key) { return key.starts_with('!'); });
      home.logins.push_back({kept / login.file.filename(), whole, true, store});
    }
    if (!exists || is_held_outside(draft, login)) continue;
    const std::string keys = join(login.keys, ", ");
    const std::string part =
        keys.starts_with('!') ? text(" (without {})", replace_all(keys, "!", "")) : text(" (only {})", keys);
    draft.plan.notes.push_back(text("The login in {} goes inside{}, where the agent can read it", outside,
                                    keys.empty() ? "" : part));
  }
}

// Root has a separate home for each user that it runs agents as. An operator who moved a login folder is
// using another account, which gets another home too.
std::string home_name(Draft& draft, Account agent) {
  std::string name = draft.plan.backend;
  if (agent.uid != draft.machine.account().uid) name += text("@{}", agent.uid);
  for (const Login& login : draft.backend().logins) {
    if (const auto moved = lookup(draft.request.env, login.folder_variable))
      return name + "+" + digest(*moved).substr(0, 8);
  }
  return name;
}

std::string workspace_name(const Draft& draft) {
  const std::string plain = render_text("<name|dashes>", {{"name", {draft.workspace.filename()}}}).at(0);
  // Runs share a home, so cleaning the usual one would take the deny rules from an agent that is running.
  return text("{}-{}{}", plain.substr(0, max_readable_name), digest(draft.workspace.native()),
              draft.policy().setup == SetupChoice::none ? "+clean" : "");
}

}  // namespace

Path shared_home(const UserFolders& folders, const std::string& name) {
  return folders.state / "homes" / name;
}

Path workspace_homes(const Path& shared) {
  return shared.native() + ".workspaces";
}

Path sync_folder_of(const Path& state, const Path& home) {
  const Path group = home.parent_path().filename();
  return state / "logins" / (group.extension() == ".workspaces" ? group / home.filename() : home.filename());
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

  const SetupChoice setup = draft.policy().setup;
  const Path shared = shared_home(draft.folders, home_name(draft, agent));
  const Path folder = setup == SetupChoice::shared ? shared : workspace_homes(shared) / workspace_name(draft);
  BackendHome home{resolved(draft.machine, folder), sync_folder_of(draft.folders.state, folder)};
  if (setup == SetupChoice::mine) {
    home.shared_folder = shared;
    home.left_behind = draft.backend().conversations.traces;
  }
  append_unique(plan.private_folders, shared.parent_path());
  own(home.folder);
  plan.private_folders.push_back(home.sync_folder);
  share_logins(draft, home, shared);
  plan.home = std::move(home);
}

}  // namespace hive
