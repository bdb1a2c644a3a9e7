#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/watcher.h"
#include "workspace/shared_git.h"

namespace hive {

// Keeps whatever the agent leaves from being run by the operator's own git. docs/git.md describes the design.
class GitProtection {
 public:
  explicit GitProtection(const ProtectedRepositories& repositories);
  // This takes over a run that was interrupted, with the folders of it that were found.
  GitProtection(RunRecord record, std::map<Path, Folder> folders);

  // Finishes interrupted runs, records this one, and makes the agent's separate settings. It must come before
  // the boundary is built. The process that goes on with this object must keep the returned descriptors.
  std::vector<int> prepare();
  // Records the repositories as they are now. The agent must not start before this has returned.
  void begin();
  // Deals with what has changed, and watches for more. Returns whether it has to be called again soon.
  bool check(Watcher& watcher);
  // Merges, checks and cleans up. None of the agent's processes may be left. If something cannot be made
  // safe, this throws, and the next start tries again.
  void finish();
  // Does the same, for a caller that holds the lock on the folder of all records.
  void finish_locked();
  // Removes the agent's settings, if the run is finished.
  void discard() const;

 private:
  [[nodiscard]] Path records() const { return record_.repositories.record.parent_path(); }
  [[nodiscard]] Fd lock_records() const;
  void follow(const Path& path);
  [[nodiscard]] std::optional<Path> present(const Path& path) const;
  [[nodiscard]] ProtectedRepositories present_repositories() const;
  [[nodiscard]] CoveredPlaces places() const;
  template <typename Step>
  Strings for_each_separate(const Step& step);
  [[nodiscard]] bool has_hooks_covered(const SeparateGit& separate, const Folder& git_folder) const;
  [[nodiscard]] bool is_alone_in(const Folder& git_folder) const;
  [[nodiscard]] bool holds_hooks(const SeparateGit& separate, const Folder& git_folder) const;
  [[nodiscard]] bool has_new_hooks_folder(const SeparateGit& separate, const Folder& git_folder) const;
  void notice_replaced_config(const SeparateGit& separate, const Folder& git_folder, const Path& path);
  void follow_operators_hooks(const SeparateGit& separate, const Folder& git_folder, const Path& path);
  [[nodiscard]] std::set<std::string> follow_operators_changes();
  [[nodiscard]] Strings check_work_files(const ProtectedRepositories& now) const;
  void reload_baseline();
  void share_changes(const Baseline& changes) const;
  void name_missing_repositories() const;

  RunRecord record_;
  // These stay open, by their paths at the start, so that they can be found after a rename.
  std::map<Path, Folder> folders_;
  // These locks tell other runs that this one is alive, and that it uses a git folder's mount points.
  Fd record_lock_;
  std::map<Path, Fd> holder_locks_;
  // The boundary holds these git folders' links to their configs, and their hooks, until the operator
  // replaces one.
  std::set<Path> held_links_;
  std::set<Path> held_hooks_;
  std::optional<Baseline> baseline_;
};

// Finishes the clean-up of the runs whose processes were all killed, or that could not finish it.
void finish_interrupted_runs(const ProtectedRepositories& repositories);

}  // namespace hive
