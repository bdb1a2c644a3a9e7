// This file keeps the paths that find_secret_paths() lists from the agent, with the means that each boundary
// has: mounts, holes in Landlock's grants, or the rules of a CLI's own sandbox.

#include "plan/draft.h"
#include "plan/secret_paths.h"
#include "support/files.h"

namespace hive {
namespace {

using Mounts = std::vector<Mount>;

// Returns the mount that decides what the agent finds at `path`, or the end if there is none.
Mounts::iterator topmost_mount(Mounts& mounts, const Path& path) {
  const auto found = std::find_if(mounts.rbegin(), mounts.rend(),
                                  [&](const Mount& mount) { return is_within(path, mount.target); });
  return found == mounts.rend() ? mounts.end() : std::prev(found.base());
}

enum class HostAccess { none, read, write };

// Tells what the agent can do to the host's own `path`. A mount from elsewhere, such as the backend's home in
// place of the operator's, shows nothing of what it covers.
HostAccess host_access(Mounts& mounts, const Path& path) {
  const auto mount = topmost_mount(mounts, path);
  if (mount == mounts.end() || mount->source != mount->target.native()) return HostAccess::none;
  if (mount->kind == Mount::Kind::read) return HostAccess::read;
  return mount->kind == Mount::Kind::write ? HostAccess::write : HostAccess::none;
}

// A missing folder of ours is created before the start, so that it can be covered. Otherwise the agent could
// supply our config, or see the state that appears during the run. Returns whether the path will exist.
bool ensure_exists(Plan& plan, const SecretPath& secret, HostAccess access) {
  if (secret.exists) return true;
  if (secret.role == SecretPath::Role::config && access != HostAccess::write) return false;
  append_unique(plan.private_folders, secret.real);
  return true;
}

class MountHider {
 public:
  MountHider(Draft& draft, Mounts& mounts, Account agent)
      : draft_(draft), plan_(draft.plan), mounts_(mounts), agent_(agent) {}

  void hide_all() {
    const std::vector<SecretPath> secrets = find_secret_paths(draft_);
    for (const SecretPath& secret : secrets) protect(secret);
    // This comes second, because a link inside a folder that is now hidden needs nothing more.
    for (const SecretPath& secret : secrets) {
      for (const Path& link : secret.links) hold_link(secret, link);
    }
  }

 private:
  void protect(const SecretPath& secret) {
    const Path& path = secret.real;
    const HostAccess access = host_access(mounts_, path);
    if (access == HostAccess::none) {
      const bool is_listed = secret.exists || path == plan_.control_socket.parent_path();
      if (!is_listed || !is_within_any(path, plan_.hidden_paths)) return;
      if (!secret.is_readable) append_unique(plan_.hidden_paths, path);
      return;
    }
    if ((secret.is_readable && access == HostAccess::read) || !ensure_exists(plan_, secret, access)) return;
    pin_parents(path);
    cover(path, secret.is_readable);
    if (secret.is_readable) return;
    append_unique(plan_.hidden_paths, path);
    if (secret.exists && !contains(plan_.hidden_work_files, path)) warn_if_git_sees(path);
  }

  // If the agent could rename a folder above a hidden path, the next launch would not find the secret and so
  // would show it, and the agent could put a config of its own in its place. A mount point cannot be renamed.
  void pin_parents(const Path& path) {
    Path folder;
    for (const Path& name : path.parent_path()) {
      folder /= name;
      if (host_access(mounts_, folder) != HostAccess::write) continue;
      if (contains(mounts_, Mount{Mount::Kind::write, folder, folder})) continue;
      const auto root = topmost_mount(mounts_, folder);
      Mounts added{{Mount::Kind::write, folder, folder}};
      // As in write_mounts(), the jail covers the pin again, so that files can still be renamed across it.
      if (plan_.jail) added.push_back(*root);
      mounts_.insert(std::next(root), added.begin(), added.end());
    }
  }

  // Puts a mount on `path`, and what the operator granted inside that path on top of it again.
  void cover(const Path& path, bool is_readable) {
    const auto is_outside = [&](const Mount& mount) {
      return !is_within(mount.target, path) || mount.target == path;
    };
    Mounts inner = grants_inside(path);
    const auto first_inner = std::stable_partition(mounts_.begin(), mounts_.end(), is_outside);
    std::for_each(first_inner, mounts_.end(), [&](const Mount& mount) { append_unique(inner, mount); });
    mounts_.erase(first_inner, mounts_.end());
    // An engine accepts only one mount for each target.
    std::erase_if(mounts_, [&](const Mount& mount) { return mount.target == path; });
    sort_by_target(inner);
    mounts_.push_back(is_readable ? Mount{Mount::Kind::read, path, path} : mask(path, inner));
    append(mounts_, inner);
  }

  // A root inside another root has no mount of its own so far.
  [[nodiscard]] Mounts grants_inside(const Path& folder) const {
    Mounts grants;
    const auto add = [&](Mount::Kind kind, const Path& root) {
      if (root != folder && is_within(root, folder) && inside_path(draft_, root) == root &&
          std::ranges::find(grants, root, &Mount::target) == grants.end() &&
          std::ranges::find(mounts_, root, &Mount::target) == mounts_.end())
        grants.push_back({kind, root, root});
    };
    for (const Path& root : plan_.write_roots) add(Mount::Kind::write, root);
    for (const Path& root : plan_.read_roots) add(Mount::Kind::read, root);
    return grants;
  }

  // The jail makes its own empty files and folders. An engine gets them from our state folder, because Podman
  // would fill a tmpfs with a copy of what it covers. A mask is read-only, so one with mounts inside it needs
  // their mount points made beforehand, in either boundary.
  Mount mask(const Path& path, const Mounts& inner) {
    if (plan_.jail && inner.empty()) return {Mount::Kind::hidden, path, {}};
    const Path masks = resolved(draft_.machine, draft_.folders.state) / "masks";
    append_unique(plan_.private_folders, masks);
    Strings shape;
    for (const Mount& mount : inner) shape.push_back(text("{}{}", mount.target, is_folder(mount.target)));
    const Path source = masks / (is_folder(path) ? text("{}-{}", agent_.uid, digest(pack(shape))) : "file");
    add_empty(source, path);
    for (const Mount& mount : inner) {
      for (Path part = mount.target; part != path; part = part.parent_path())
        add_empty(source / part.lexically_relative(path), part);
    }
    return {plan_.jail ? Mount::Kind::read : Mount::Kind::hidden, path, source};
  }

  // Plans an empty file or folder at `place`, of the same kind as `original`.
  void add_empty(const Path& place, const Path& original) {
    if (is_folder(original)) {
      plan_.agent_folders[place] = agent_;
    } else {
      plan_.files[place] = {"", 0644};
    }
  }

  // A path that does not exist yet is a folder that this launch creates.
  bool is_folder(const Path& path) {
    const auto facts = draft_.machine.inspect(path);
    return !facts || facts->is_folder;
  }

  // An agent that can replace a link decides what the next launch hides, or reads as its config. The jail can
  // mount on a link to the secret itself. Engines follow links, and a link to a wider folder must stay
  // usable.
  void hold_link(const SecretPath& secret, const Path& link) {
    if (host_access(mounts_, link) != HostAccess::write) return;
    if (plan_.jail && !secret.is_readable && resolved(draft_.machine, link) == secret.real) {
      pin_parents(link);
      mounts_.push_back({Mount::Kind::hidden, link, {}});
      append_unique(plan_.hidden_paths, link);
    } else if (secret.role != SecretPath::Role::token) {
      fail(Status::refused,
           "the agent could replace the symlink {}, through which the launcher finds its own {}; grant a "
           "folder "
           "that does not hold that link, or put the real file or folder in its place",
           link, secret.real);
    } else if (contains(plan_.hidden_paths, secret.real)) {
      append_unique(
          plan_.warnings,
          text("WARNING: {} is hidden, but a later run would show it if the agent changed the symlink "
               "{}; grant a folder that does not hold that link",
               secret.real, link));
    }
  }

  void warn_if_git_sees(const Path& path) {
    for (const Path& folder : plan_.repositories.work_folders) {
      if (!is_within(path, folder) || !draft_.machine.exists(folder / ".git")) continue;
      return append_unique(plan_.warnings,
                           text("{} is hidden and looks empty inside, so if git tracks it, the "
                                "agent could commit it as emptied; --read shows it",
                                path));
    }
  }

  Draft& draft_;
  Plan& plan_;
  Mounts& mounts_;
  Account agent_;
};

// Adds `path` unless a folder above it is listed already, which keeps a warning short.
void add_outermost(Paths& paths, const Path& path) {
  if (!is_within_any(path, paths)) paths.push_back(path);
}

}  // namespace

void hide_with_mounts(Draft& draft, std::vector<Mount>& mounts, Account agent) {
  MountHider(draft, mounts, agent).hide_all();
}

void hide_with_landlock(Draft& draft, std::vector<Mount>& grants) {
  Plan& plan = draft.plan;
  Paths exposed;
  for (const SecretPath& secret : find_secret_paths(draft)) {
    // Landlock's rules only add, so nothing can be taken out of a write root, and no link can be held.
    Paths writable = secret.role == SecretPath::Role::token ? Paths{} : secret.links;
    writable.push_back(secret.real);
    std::erase_if(writable, [&](const Path& path) { return !is_within_any(path, plan.write_roots); });
    if (!writable.empty() && secret.real == resolved(draft.machine, plan.control_socket.parent_path())) {
      fail(Status::refused,
           "jail-reduced cannot hide {} inside a write root, and no agent may reach the sockets that control "
           "runs; move XDG_STATE_HOME out of the write roots",
           writable[0]);
    }
    if (secret.is_server_token && !writable.empty()) {
      fail(Status::refused,
           "jail-reduced cannot hide {} inside a write root, and it holds the token of `hive-launch serve`; "
           "move it to {}",
           secret.real, draft.folders.config);
    }
    for (const Path& path : writable) add_outermost(exposed, path);
    if (secret.is_readable || contains(writable, secret.real)) continue;
    const HostAccess access = host_access(grants, secret.real);
    if (access == HostAccess::read && ensure_exists(plan, secret, access)) {
      grants.push_back({Mount::Kind::hidden, secret.real, {}});
      for (const Path& root : plan.read_roots) {
        if (is_within(root, secret.real)) grants.push_back({Mount::Kind::read, root, root});
      }
      append_unique(plan.hidden_paths, secret.real);
    } else if (secret.exists && is_within_any(secret.real, plan.hidden_paths)) {
      append_unique(plan.hidden_paths, secret.real);
    }
  }
  if (exposed.empty()) return;
  plan.warnings.push_back(
      text("WARNING: jail-reduced cannot hide anything inside a write root, so the agent can read and change "
           "{}; grant a narrower folder, or use container mode",
           join(to_strings(exposed), ", ")));
}

void hide_with_native_sandbox(Draft& draft) {
  Plan& plan = draft.plan;
  Paths exposed;
  for (const SecretPath& secret : find_secret_paths(draft)) {
    if ((secret.exists || secret.role != SecretPath::Role::token) &&
        is_within_any(secret.real, plan.write_roots))
      add_outermost(exposed, secret.real);
    if (secret.is_readable) continue;
    // A CLI's rule for a folder would also take away a write root inside it.
    const auto is_inside = [&](const Path& root) { return is_within(root, secret.real); };
    if (std::ranges::any_of(plan.write_roots, is_inside)) {
      plan.warnings.push_back(
          text("WARNING: {} holds a write root, so local mode does not hide the rest of it", secret.real));
    } else {
      append_unique(plan.hidden_paths, secret.real);
    }
  }
  if (exposed.empty()) return;
  plan.warnings.push_back(text(
      "WARNING: a write root holds {}, which in local mode only {}'s own sandbox can keep from being read, "
      "moved or replaced; container and jail mode make sure of it",
      join(to_strings(exposed), ", "), plan.backend));
}

}  // namespace hive
