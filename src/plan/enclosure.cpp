#include "plan/draft.h"
#include "support/files.h"
#include "support/units.h"

namespace hive {
namespace {

void share_logins(Draft& draft, BackendHome& home) {
  for (const Login& login : draft.backend().logins) {
    const Path outside = login_file(draft, login);
    home.logins.push_back({outside, login});
    if (!draft.machine.exists(outside)) continue;
    draft.plan.notes.push_back(text("The login in {} goes inside{}, where the agent can read it", outside,
                                    login.keys.empty() ? "" : text(" (only {})", join(login.keys, ", "))));
  }
}

}  // namespace

Path backend_home(const UserFolders& folders, const std::string& backend, std::optional<uid_t> other_user) {
  return folders.state / "homes" / (other_user ? text("{}@{}", backend, *other_user) : backend);
}

void grant_own_folders(Draft& draft, Account agent) {
  Plan& plan = draft.plan;
  if (const auto& home = draft.profile().private_home) {
    plan.home = {resolved(draft.machine, *home)};
    return;
  }
  const auto own = [&](const Path& folder) {
    append_unique(plan.private_folders, folder.parent_path());
    plan.agent_folders[folder] = agent;
  };
  // Not below local mode's cache root, which every local agent can write.
  const Path cache = cache_root(draft, draft.folders.cache) / "workspaces" /
                     digest(text("{}:{}", agent.uid, draft.workspace));
  own(cache);
  grant_cache(draft, cache);
  if (draft.request.backend == nullptr) return;

  const bool is_operator = agent.uid == draft.machine.account().uid;
  Path folder =
      backend_home(draft.folders, plan.backend, is_operator ? std::nullopt : std::optional(agent.uid));
  // A login folder that was moved is another account, and gets another home.
  for (const Login& login : draft.backend().logins) {
    const auto moved = lookup(draft.request.env, login.folder_variable);
    if (moved && !mentions(folder.filename().native(), "+")) folder += "+" + digest(*moved).substr(0, 8);
  }
  BackendHome home{resolved(draft.machine, folder), draft.folders.state / "logins" / folder.filename(), {}};
  own(home.folder);
  plan.private_folders.push_back(home.sync_folder);
  share_logins(draft, home);
  plan.home = std::move(home);
}

void pass_git_preferences(Draft& draft, const Path& temp, bool agent_owns_workspace) {
  if (!draft.profile().shares_operator_setup) return give_own_git_identity(draft, temp);
  auto [settings, ignores] = draft.machine.git_preferences(draft.workspace);
  // Signing needs the operator's keys, and a URL may hold a token.
  std::erase_if(settings, [](const GitSetting& setting) {
    return !is_harmless(setting) || setting.key.ends_with(".gpgsign") || mentions(setting.key, "://") ||
           mentions(setting.value.value_or(""), "://");
  });
  Plan& plan = draft.plan;
  if (!ignores.empty()) {
    plan.inside_files[temp / ".gitignore"] = ignores;
    settings.push_back({"core.excludesfile", temp / ".gitignore"});
  }
  if (!agent_owns_workspace) settings.push_back({"safe.directory", "*"});
  // As the global file, so that a repository's own user.email still outranks it.
  plan.inside_files[temp / ".gitconfig"] = show_git_config(settings);
  plan.command.env.emplace("GIT_CONFIG_GLOBAL", temp / ".gitconfig");
}

std::vector<Mount> write_mounts(Draft& draft, bool may_stack) {
  const Plan& plan = draft.plan;
  std::vector<Mount> roots;
  for (const Path& root : plan.write_roots) {
    // One mount for nested roots: renames and links cannot cross mounts.
    const auto holds_it = [&](const Path& other) { return other != root && is_within(root, other); };
    if (std::ranges::none_of(plan.write_roots, holds_it)) roots.push_back({Mount::Kind::write, root, root});
  }
  std::vector<Mount> pins;
  std::vector<Mount> locks;
  const auto lock = [&](const Path& path, bool as_folder) {
    const auto facts = draft.machine.inspect(path);
    if (!facts || facts->real != path || facts->is_folder != as_folder) return;
    if (!contains(locks, Mount{Mount::Kind::read, path, path}))
      locks.push_back({Mount::Kind::read, path, path});
  };
  for (const Repository& repository : plan.repositories.at_top) {
    // A mount point can be neither renamed nor removed.
    if (!contains(roots, Mount{Mount::Kind::write, repository.git_folder, repository.git_folder})) {
      append_unique(pins, Mount{Mount::Kind::write, repository.git_folder, repository.git_folder});
    }
    lock(repository.git_folder / "hooks", true);
    // A worktree that cannot be seen looks stale, and `git worktree prune` would delete its index and reflog.
    for (const auto& [part, dot_git] : repository.worktrees) {
      if (!is_within_any(dot_git, plan.write_roots)) lock(part, true);
    }
    if (repository.worktree_folder) lock(*repository.worktree_folder / "commondir", false);
  }
  for (const Path& folder : plan.repositories.work_folders) lock(folder / ".git", false);

  std::vector<Mount> mounts = roots;
  append(mounts, pins);
  // A covered mount point stays fixed. So the root goes on top once more, and `.git` is no boundary.
  for (const Mount& root : roots) {
    const auto is_below = [&](const Mount& pin) { return is_within(pin.target, root.target); };
    if (may_stack && std::ranges::any_of(pins, is_below)) mounts.push_back(root);
  }
  append(mounts, locks);
  for (Mount& mount : mounts) mount.target = inside_path(draft, mount.target);
  return mounts;
}

std::array<LimitRequest, 3> limit_requests(const Limits& limits) {
  const auto& [memory, cpus, pids] = limits;
  return {{{"memory", memory.value == 0 ? "" : show_size(memory.value), memory.value != 0, memory.asked},
           {"cpus", text("{}", cpus.value), cpus.value != 0, cpus.asked},
           {"pids", text("{}", pids.value), pids.value != 0, pids.asked}}};
}

bool settle_limit(Draft& draft, const LimitRequest& limit, const Answer& holdable, Strings& left_out) {
  if (!limit.wanted) return false;
  const std::string words = text("{} {}", limit.name, limit.amount);
  if (!holdable && limit.asked) {
    fail(Status::refused, "the limit '{}' cannot be held: {}, or pass --{} none", words, holdable.explain(),
         limit.name);
  }
  (holdable ? draft.plan.limits : left_out).push_back(words);
  return holdable.yes;
}

// Behind a proxy that inspects TLS, nothing verifies without the operator's CA bundle.
void pass_certificates(Draft& draft, const Path& temp) {
  for (const auto& name : draft.common().jail.path_variables) {
    const auto file = draft.machine.inspect(lookup(draft.request.env, name).value_or(""));
    const std::string content = file && !file->is_folder ? draft.machine.read(file->real) : "";
    if (!mentions(content, "CERTIFICATE") || mentions(content, "PRIVATE KEY")) continue;
    const std::string path = temp / text("ca-{}.pem", digest(file->real.native()));
    if (draft.plan.command.env.emplace(name, path).second) draft.plan.inside_files[path] = content;
  }
}

}  // namespace hive
