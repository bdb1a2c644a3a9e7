#include "workspace/separate_git.h"

#include <fcntl.h>
#include <unistd.h>

#include "probes/file_state.h"
#include "probes/git.h"
#include "probes/remotes.h"
#include "workspace/config_file.h"
#include "workspace/separate_worktrees.h"

namespace hive {
namespace {

// These files of the copy hold what the agent was last given. They lie beside the folders that it can see.
constexpr const char* given_config = "given-config";
constexpr const char* given_hooks = "given-hooks";
constexpr size_t max_given_size = size_t{64} << 20;

GitSettings settings_in(const std::string& content) {
  return parse_git_config(content).value_or(GitSettings{});
}

// These keys run nothing, but a change to one makes the repository unreadable. Git itself only raises the
// version to 1.
bool keeps_format(const std::string& key, const GitSettings& values) {
  if (key == "core.repositoryformatversion") return values == GitSettings{{key, "1"}};
  return !contains(Strings{"core.bare", "extensions.objectformat", "extensions.refstorage"}, key);
}

FileState hooks_last_given(const Folder& copy) {
  return unpack_file_state(copy.read(given_hooks, max_given_size).value_or(""));
}

const FileState& child_of(const FileState& folder, const std::string& name) {
  static const FileState missing;
  const auto found = folder.children.find(name);
  return found == folder.children.end() ? missing : found->second;
}

// A hook may be a whole program, which is too large to keep in memory.
void copy_hook(const Folder& from, const Folder& to, const std::string& name, const FileState& hook) {
  to.remove(name);
  if (hook.restorable) return restore_file_state(to, name, hook);
  if (const auto content = from.read(name, max_given_size))
    return to.replace(name, *content, hook.mode & 0777);
  say(text("the hook {} is unreadable or over {} MiB, so it does not run inside", name,
           max_given_size >> 20));
}

}  // namespace

void SeparateSettings::create() const {
  put_config_behind_link(real_);
  check(::mkdir(spec_.copy.c_str(), 0700), "create {}", spec_.copy);
  // What is made below a folder gets that folder's owner, and root may be running the agent as the
  // repository's.
  if (const auto owner = real_.status("."); owner && ::geteuid() == 0)
    check(::lchown(spec_.copy.c_str(), owner->st_uid, owner->st_gid), "hand over {}", spec_.copy);
  const Folder copy = Folder::at(spec_.copy);
  const std::string content = real_config();
  const Folder holder = copy.make_child(config_holder);
  holder.replace("config", content, 0644);
  copy.replace(given_config, content, 0600);
  if (spec_.has_hooks) {
    std::ignore = real_.make_child("hooks");
    std::ignore = copy.make_child("hooks");
    update_hooks(copy);
  }
  if (!spec_.has_worktrees) return;
  std::ignore = holder.make_child("worktrees");
  create_separate_worktrees(spec_, real_, copy);
}

std::string SeparateSettings::real_config() const {
  const auto folder = config_folder_of(real_);
  return folder ? folder->read("config").value_or("") : "";
}

void SeparateSettings::watch(Watcher& watcher) const {
  if (const auto holder = real_.child(config_holder)) watcher.watch(*holder, {"config"});
  if (const auto hooks = real_.child("hooks")) watcher.watch(*hooks, {});
  if (spec_.has_worktrees) watch_worktrees(real_, watcher);
}

bool SeparateSettings::update() const {
  const Folder copy = Folder::at(spec_.copy);
  if (spec_.has_worktrees) update_separate_worktrees(spec_, real_, copy);
  if (spec_.has_hooks) update_hooks(copy);
  return update_config(copy);
}

bool SeparateSettings::update_config(const Folder& copy) const {
  const std::string real = real_config();
  const std::string given = copy.read(given_config).value_or("");
  if (real == given) return true;
  const Folder holder = copy.make_child(config_holder);
  // An agent that has just written its config may be about to do so again, and our lock would make that fail.
  constexpr std::int64_t quiet_time = 150'000'000;
  const auto info = holder.status("config");
  if (info && nanoseconds(info->st_ctim) > file_clock_now() - quiet_time) return false;
  const std::string agents = holder.read("config").value_or("");
  std::string content = real;
  if (agents != given) {
    const auto operators = parse_git_config(real);
    const auto settings = parse_git_config(agents);
    if (!operators || !settings) return true;
    content = with_config_changes(agents, *settings, changes_between(settings_in(given), *operators));
  }
  if (!replace_config(holder, "config", agents, content)) {
    // A lock that the agent has left behind is no reason to try again.
    const auto lock = holder.status("config.lock");
    return lock && nanoseconds(lock->st_ctim) < file_clock_now() - 1'000'000'000;
  }
  copy.replace(given_config, real, 0600);
  return true;
}

void SeparateSettings::update_hooks(const Folder& copy) const {
  const auto from = real_.child("hooks");
  const FileState now = read_file_state(real_, "hooks");
  FileState given = hooks_last_given(copy);
  if (!from || now.children == given.children) return;
  const Folder to = copy.make_child("hooks");
  const FileState agents = read_file_state(copy, "hooks");
  for (const auto& entry : now.children) given.children[entry.first];
  for (const auto& [name, earlier] : given.children) {
    // A hook that the agent has changed stays its own.
    if (child_of(now, name) != earlier && (child_of(agents, name) == earlier || !earlier.restorable))
      copy_hook(*from, to, name, child_of(now, name));
  }
  copy.replace(given_hooks, pack_file_state(now), 0600);
}

void SeparateSettings::merge(const SettingJudge& is_acceptable) const {
  const auto copy = Folder::open(spec_.copy);
  if (!copy || !copy->status(given_config)) return;
  // The agent may have closed its folders.
  for (const char* part : {config_holder, "hooks", "worktrees"}) ::fchmodat(copy->fd(), part, 0700, 0);
  if (spec_.has_worktrees) merge_separate_worktrees(spec_, real_, *copy);
  merge_hooks(*copy);
  merge_config(*copy, is_acceptable);
}

void SeparateSettings::merge_config(const Folder& copy, const SettingJudge& is_acceptable) const {
  const std::string given = copy.read(given_config).value_or("");
  const auto content = copy.make_child(config_holder).read("config");
  if (content == given) return;
  const auto agents = content ? parse_git_config(*content) : std::nullopt;
  if (!agents) {
    const std::string name = aside_name("config", content.value_or(""));
    if (content) real_.replace(name, *content, 0600);
    return say(text("the agent's config for {} cannot be read, so none of it is merged{}", path_,
                    content ? text("; it is set aside as {}", name) : ""));
  }
  const GitSettings before = settings_in(given);
  // The copy lies in the run's record, which lies in `git` in the state folder.
  record_agents_remotes(spec_.copy.parent_path().parent_path().parent_path(), real_, path_, before, *agents);
  GitChanges harmless = changes_between(before, *agents);
  GitChanges earlier = changes_between(*agents, before);
  GitSettings rest;
  Strings keys;
  const auto is_fine = [&](const GitSetting& setting) { return is_acceptable(setting, path_); };
  std::erase_if(harmless, [&](const auto& change) {
    // Taking one of the operator's other settings away, such as a filter, is not harmless either.
    if (std::ranges::all_of(change.second, is_fine) &&

        (change.first == "core.worktree" || std::ranges::all_of(earlier[change.first], is_harmless)) &&
        keeps_format(change.first, change.second))
      return false;
    append(rest, change.second);
    keys.push_back(change.second.empty() ? text("the removal of {}", change.first) : change.first);
    return true;
  });
  const std::string name = aside_name("config", show_git_config(rest));
  if (!rest.empty()) real_.replace(name, show_git_config(rest), 0600);
  Strings conflicts;
  change_config(real_, "config", [&](const GitSettings& present) {
    GitChanges changes = harmless;
    conflicts.clear();
    for (const auto& [key, values] : changes_between(before, present)) {
      if (const auto agents_change = changes.extract(key); agents_change && agents_change.mapped() != values)
        conflicts.push_back(key);
    }
    return changes;
  });
  if (!conflicts.empty())
    say(text("you and the agent both changed {} in {}, and yours stays", first_few(conflicts), path_));
  if (!keys.empty()) {
    say(text("set aside {}, which held only for the agent in {}{}", first_few(keys), path_,
             rest.empty() ? "" : text("; `hive-launch adopt` takes it from {}", name)));
  }
}

void SeparateSettings::merge_hooks(const Folder& copy) const {
  const FileState given = hooks_last_given(copy);
  Strings names;
  for (const auto& [name, hook] : read_file_state(copy, "hooks").children) {
    const FileState& earlier = child_of(given, name);
    if (hook == earlier || (earlier && !earlier.restorable && !hook.restorable)) continue;
    const std::string aside = aside_name(name, pack_file_state(hook));
    names.push_back(hook.restorable ? name : name + " (too large to keep)");
    real_.remove(aside);
    restore_file_state(real_, aside, hook);
  }
  if (!names.empty())
    say(text("set aside the agent's hook {} in {}; `hive-launch adopt` takes it", first_few(names), path_));
}

void SeparateSettings::remove_mount_points() const {
  remove_worktrees_mount_point(real_);
  take_config_from_behind_link(real_);
}

}  // namespace hive
