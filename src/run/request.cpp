#include <unistd.h>

#include "run/launch.h"
#include "support/trees.h"

namespace hive {
namespace {

// With a project's virtual environment or node_modules/.bin on PATH, an agent could plant the `git` or `npm`
// that we run outside the boundary.
void leave_write_roots_off_path(const Request& request) {
  const Policy& policy = request.policy;
  const UserFolders folders = user_folders(request.env);
  Paths roots{policy.workspace, policy.start_folder.value_or(policy.workspace),
              policy.cache_root.value_or(folders.cache)};
  append(roots, policy.write);
  // The home folder and its ancestors are refused later, with a better message than "git: not found".
  std::erase_if(roots, [&](const Path& root) { return is_within(folders.home, root); });
  for (const Path& root : Paths(roots)) append_unique(roots, real_path(root).value_or(root));
  Strings kept;
  for (const Path& entry : search_path(request.env)) {
    const auto real = is_within_any(entry, roots) ? std::nullopt : real_path(entry);
    if (real && !is_within_any(*real, roots)) kept.push_back(entry);
  }
  check(::setenv("PATH", join(kept, ":").c_str(), 1), "set PATH");
}

// A command inside that starts a CLI must get the real one, because no boundary starts within another.
void leave_shims_off_path(Environment& env) {
  const auto path = env.find("PATH");
  if (path == env.end()) return;
  Strings entries = split(path->second, ':');
  const Path shims = shim_folder(user_folders(env));
  if (std::erase_if(entries, [&](const std::string& entry) { return tidy(entry) == shims; }) > 0)
    path->second = join(entries, ":");
}

}  // namespace

Path shim_folder(const UserFolders& folders) {
  return folders.home / ".local/share/hive/shims";
}

Request new_request(Policy policy) {
  Request request{.policy = std::move(policy),
                  .env = current_environment(),
                  .launcher = own_executable(),
                  .run_id = random_hex(6)};
  leave_shims_off_path(request.env);
  leave_write_roots_off_path(request);
  request.own_env = current_environment();
  return request;
}

void prepare_managed_workspace(const Request& request) {
  const Account agent = managed_workspace_account(request.policy);
  for (const Path& path : {request.policy.workspace, request.profile.private_home.value()}) {
    if (::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST) check(-1, "create {}", path);
    const Folder folder = Folder::at(path);
    if (::geteuid() == 0 && request.mode == Mode::container && folder.status(".").value().st_uid != agent.uid)
      hand_over_tree(folder, agent.uid, agent.gid);
  }
}

}  // namespace hive
