#pragma once

#include <functional>

#include "plan/plan.h"
#include "policy/git_settings.h"
#include "support/watcher.h"

namespace hive {

// Says whether a setting that the agent made may be merged into this git folder's config.
using SettingJudge = std::function<bool(const GitSetting&, const Path& git_folder)>;

// These are the agent's own config, hooks and worktrees for one git folder. The agent can write the copy's
// folders, so nothing here follows a link in them. The caller must hold the lock on the folder of all
// records.
class SeparateSettings {
 public:
  // `path` is where the git folder is now.
  SeparateSettings(const SeparateGit& spec, const Folder& git_folder, Path path)
      : spec_(spec), real_(git_folder), path_(std::move(path)) {}

  // Makes the copy, and the mount points in the git folder.
  void create() const;
  // Gives the agent what the operator has changed. Returns false if the agent's git was in the way.
  [[nodiscard]] bool update() const;
  void watch(Watcher& watcher) const;
  // Merges the agent's harmless changes into the git folder, and sets the rest aside there. It can be
  // repeated after a failure. None of the agent's processes may be left.
  void merge(const SettingJudge& is_acceptable) const;
  // Removes the mount points. No other run may be using them.
  void remove_mount_points() const;

 private:
  [[nodiscard]] std::string real_config() const;
  [[nodiscard]] bool update_config(const Folder& copy) const;
  void update_hooks(const Folder& copy) const;
  void merge_config(const Folder& copy, const SettingJudge& is_acceptable) const;
  void merge_hooks(const Folder& copy) const;

  const SeparateGit& spec_;
  const Folder& real_;
  Path path_;
};

}  // namespace hive
