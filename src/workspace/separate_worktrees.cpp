#include "workspace/separate_worktrees.h"

#include <fcntl.h>
#include <unistd.h>

#include "probes/git.h"
#include "support/git_links.h"
#include "support/trees.h"
#include "workspace/config_file.h"
#include "workspace/repository_finder.h"

namespace hive {
namespace {

constexpr std::string_view stand_in_reason = "It lies outside this agent's boundary.\n";
// Git never gives a worktree a name that starts with a dot.
constexpr const char* placeholder_name = ".hive-launch";
constexpr size_t max_reflog_size = size_t{16} << 20;

bool is_stand_in(const Folder& part) {
  return part.read("locked") == stand_in_reason;
}

void make_stand_in(const Folder& real, const Folder& part, const std::string& name) {
  part.replace("locked", stand_in_reason, 0644);
  part.replace("commondir", "../..\n", 0644);
  for (const char* file : {"HEAD", "index", "refs", "gitdir"}) {
    const std::string target = text("../../{}/worktrees/{}/{}", config_holder, name, file);
    if (::symlinkat(target.c_str(), part.fd(), file) < 0 && errno != EEXIST)
      check(-1, "create a link to {}", target);
  }
  // `git gc` rewrites a reflog, so this one is a copy.
  const auto logs = real.child("logs");
  if (const auto reflog = logs ? logs->read("HEAD", max_reflog_size) : std::nullopt)
    part.make_child("logs").replace("HEAD", *reflog, 0644);
}

// Returns the folder of the worktree's files, if its `.git` file points back to `part_path`.
std::optional<Folder> files_of(const Folder& part, const Path& part_path) {
  const auto dot_git = follow_git_link(part_path, part.read("gitdir").value_or(""));
  auto files = dot_git ? Folder::open(dot_git->parent_path()) : std::nullopt;
  if (!files || follow_git_file(dot_git->parent_path(), files->read(".git").value_or("")) != part_path)
    return std::nullopt;
  return files;
}

// Git reads this file as soon as the part has its name, which is before the part is checked.
void set_aside_worktree_config(const Folder& part, const Path& path) {
  const auto content = part.read("config.worktree");
  const auto settings = content ? parse_git_config(*content) : std::nullopt;
  if (!part.status("config.worktree") || (settings && std::ranges::all_of(*settings, is_harmless))) return;
  const std::string name = aside_name("config.worktree");
  check(::renameat(part.fd(), "config.worktree", part.fd(), name.c_str()), "set aside a worktree's config");
  say(text("set aside the settings of the agent's worktree as {}; `hive-launch adopt` takes them",
           path / name));
}

}  // namespace

void create_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy) {
  // The operator's git removes an empty `worktrees` folder, and the mount would go with it. Git neither lists
  // nor prunes this entry.
  const Folder placeholder = git_folder.make_child(Path("worktrees") / placeholder_name);
  if (!placeholder.status("locked")) placeholder.replace("locked", "", 0644);
  const Folder own = copy.make_child("worktrees");
  for (const auto& name : spec.shared_worktrees) std::ignore = own.make_child(name);
  update_separate_worktrees(spec, git_folder, copy);
}

void watch_worktrees(const Folder& git_folder, Watcher& watcher) {
  const auto all = git_folder.child("worktrees");
  if (!all) return;
  watcher.watch(*all, {});
  for (const auto& entry : all->entries()) {
    if (const auto logs = all->child(Path(entry.name) / "logs")) watcher.watch(*logs, {"HEAD"});
  }
}

void update_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy) {
  const auto all = git_folder.child("worktrees");
  if (!all) return;
  const Folder own = copy.make_child("worktrees");
  for (const auto& entry : own.entries()) {
    const auto part = all->status(entry.name) ? std::nullopt : own.child(entry.name);
    if (part && is_stand_in(*part)) own.remove(entry.name);
  }
  for (const auto& entry : all->entries()) {
    const auto real = all->child(entry.name);
    if (!real || entry.name == placeholder_name || contains(spec.shared_worktrees, entry.name)) continue;
    // The agent may have given one of its own the same name.
    const auto taken = own.child(entry.name);
    const std::string name = taken && !is_stand_in(*taken) ? entry.name + "-outside" : entry.name;
    if (const auto part = own.child(name)) {
      make_stand_in(*real, *part, entry.name);
      continue;
    }
    copy.remove("stand-in");
    // It is made out of the agent's sight, because `git worktree prune` would take half of one for stale.
    make_stand_in(*real, copy.make_child("stand-in"), entry.name);
    check(::renameat(copy.fd(), "stand-in", own.fd(), name.c_str()), "add a stand-in for the worktree {}",
          name);
  }
}

void merge_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy) {
  const auto own = copy.child("worktrees");
  const auto path = present_path(git_folder);
  if (!own || !path) return;
  for (const auto& entry : own->entries()) {
    const auto part = own->child(entry.name);
    if (!part || is_stand_in(*part) || contains(spec.shared_worktrees, entry.name) || !part->status("HEAD"))
      continue;
    const Folder all = git_folder.make_child("worktrees");
    const bool is_taken = all.status(entry.name).has_value();
    const std::string name = is_taken ? text("{}-{}", entry.name.substr(0, 200), random_hex(2)) : entry.name;
    // The copy gets its name last, and is checked like any other git folder afterwards.
    const std::string unfinished = text("{}/{}", placeholder_name, random_hex(4));
    std::ignore = all.make_child(placeholder_name);
    duplicate_tree(fd_path(part->fd()), Path(fd_path(all.fd())) / unfinished);
    const Folder merged = all.make_child(unfinished);
    const auto owner = git_folder.status(".");
    if (owner && ::geteuid() == 0) hand_over_tree(merged, owner->st_uid, owner->st_gid);
    merged.replace("commondir", "../..\n", 0644);
    set_aside_worktree_config(merged, *path / "worktrees" / name);
    const auto files = is_taken ? files_of(*part, *path / "worktrees" / entry.name) : std::nullopt;
    const auto taken = files ? all.child(entry.name) : std::nullopt;
    // The agent chose where its `gitdir` leads, which must not be the operator's worktree of that name.
    const auto operators = taken ? files_of(*taken, *path / "worktrees" / entry.name) : std::nullopt;
    if (files && (!operators || id_of(*operators) != id_of(*files)))
      files->replace(".git", text("gitdir: {}\n", *path / "worktrees" / name), 0644);
    check(::renameat(all.fd(), unfinished.c_str(), all.fd(), name.c_str()), "add the worktree {}", name);
    own->remove(entry.name);
  }
}

void remove_worktrees_mount_point(const Folder& git_folder) {
  const auto all = git_folder.child("worktrees");
  if (!all) return;
  all->remove(placeholder_name);
  ::unlinkat(git_folder.fd(), "worktrees", AT_REMOVEDIR);
}

}  // namespace hive
