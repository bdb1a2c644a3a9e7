// The kernel drops a mount when the operator replaces what it covers. These methods deal with that, for the
// link to a config and for a hooks folder.

#include "probes/git.h"
#include "workspace/git_protection.h"

namespace hive {

// If the operator has replaced the folder, the mount on it is gone.
bool GitProtection::has_hooks_covered(const SeparateGit& separate, const Folder& git_folder) const {
  const auto hooks = separate.has_hooks ? git_folder.child("hooks") : std::nullopt;
  const auto first = record_.ids.find(separate.git_folder / "hooks");
  return hooks && first != record_.ids.end() && id_of(*hooks) == first->second;
}

// What this boundary holds, another run's agent may still be able to replace.
bool GitProtection::is_alone_in(const Folder& git_folder) const {
  const FileId id = id_of(git_folder);
  const auto has_it = [&](const RunRecord& other) {
    return std::ranges::any_of(other.ids, [&](const auto& entry) { return entry.second == id; });
  };
  return std::ranges::none_of(other_records(record_.repositories.record), has_it);
}

// Git never replaces the link, but an editor may. If the boundary held the link, that was the operator's.
// Otherwise the new file is checked against the config that it has displaced.
void GitProtection::notice_replaced_config(const SeparateGit& separate, const Folder& git_folder,
                                           const Path& path) {
  const auto holder = git_folder.child(config_holder);
  const FileState displaced = holder ? read_file_state(*holder, "config") : FileState{};
  if (!S_ISREG(displaced.mode)) return;
  const FileState now = read_file_state(git_folder, "config");
  const bool is_operators =
      held_links_.erase(separate.git_folder) > 0 && S_ISREG(now.mode) && is_alone_in(git_folder);
  baseline_.value()[baseline_key(git_folder, "config")] = is_operators ? now : displaced;
  if (!now) return;
  const GitSettings earlier = parse_git_config(displaced.content).value_or(GitSettings{});
  Strings new_code;
  bool has_lost_any = false;
  for (const auto& [key, values] :
       changes_between(earlier, parse_git_config(now.content).value_or(GitSettings{}))) {
    if (std::ranges::any_of(values, can_run_code)) new_code.push_back(key);
    has_lost_any = has_lost_any || values.empty();
  }
  if (is_operators) {
    holder->replace("config", now.content, now.mode & 0777);
    if (!new_code.empty())
      say(text("you replaced {}, so its {} is taken to be yours", path / "config", first_few(new_code)));
  } else if (const std::string name = "config.before-" + digest(displaced.content).substr(0, 8);
             has_lost_any && !git_folder.status(name)) {
    git_folder.replace(name, displaced.content, 0600);
    say(text("{} was replaced by a file that lacks some of its settings; the earlier one is {}",
             path / "config", name));
  }
}

// While the mount is there, all of the real hooks are the operator's. So is the folder that first takes their
// place.
bool GitProtection::holds_hooks(const SeparateGit& separate, const Folder& git_folder) const {
  return held_hooks_.contains(separate.git_folder) && is_alone_in(git_folder);
}

bool GitProtection::has_new_hooks_folder(const SeparateGit& separate, const Folder& git_folder) const {
  return !has_hooks_covered(separate, git_folder) && git_folder.status("hooks");
}

void GitProtection::follow_operators_hooks(const SeparateGit& separate, const Folder& git_folder,
                                           const Path& path) {
  if (!holds_hooks(separate, git_folder)) return;
  // The hold ends before a new folder is read, so that an error leaves its hooks to be checked.
  const bool is_replaced = has_new_hooks_folder(separate, git_folder);
  if (is_replaced) held_hooks_.erase(separate.git_folder);
  FileState now = read_file_state(git_folder, "hooks");
  if (is_replaced) {
    say(text("you replaced {}, so what is in it now is taken to be yours, and later hooks are set aside",
             path / "hooks"));
  }
  FileState& known = baseline_.value()[baseline_key(git_folder, "hooks")];
  if (!now || now == known) return;
  known = std::move(now);
  if (record_lock_) save_baseline(record_.repositories.record, *baseline_);
}

}  // namespace hive
