#pragma once

#include <map>
#include <set>

#include "policy/git_config_edit.h"
#include "probes/run_record.h"
#include "workspace/repository_finder.h"

namespace hive {

// These are the places that a run covers, by the paths that they have now.
struct CoveredPlaces {
  Paths work_folders;
  // These are checked even if no `.git` leads to them any more.
  Paths git_folders;
  Paths write_roots;
  std::int64_t since = RepositoryFinder::before_the_run;
  // The agent cannot have changed these, so they are left alone. The keys are those of a baseline.
  std::set<std::string> operators_own;
  Paths operators_folders;
  // The remotes that appear are recorded in this state folder.
  Path state;
};

// Checks the parts of git folders that both the operator and the agent can change. Nobody can tell who made a
// change there, so only what can run code or redirect git is set aside, and each step is said at once. The
// caller must hold the lock on the folder of all records.
class SharedGitCheck {
 public:
  SharedGitCheck(const CoveredPlaces& places, const Baseline& baseline);

  [[nodiscard]] const Paths& repositories() const { return repositories_; }
  [[nodiscard]] const Paths& git_folders() const { return found_.folders; }
  [[nodiscard]] const RepositoryFinder& finder() const { return finder_; }

  [[nodiscard]] Baseline read_baseline() const;
  // While the agent runs, a repository that is new is left alone, because a test suite's own may need its
  // hooks.
  void check(bool is_final);
  // A push to a folder runs that repository's hooks, so a remote may lead only to one that is checked.
  [[nodiscard]] bool is_mergeable(const GitSetting& setting, const Path& git_folder) const;

  // These are the new states of what was set aside.
  Baseline restored;
  // These are the contents that the configs had when they passed the check, by the same keys.
  StringMap passed;
  Strings failures;
  // Git was in the way, so the check must be made again.
  bool is_unfinished = false;

 private:
  template <typename Step>
  void attempt(const Path& path, const Step& step);
  void report(const std::string& line);
  [[nodiscard]] const FileState& before(const Folder& folder, std::string_view name) const;
  [[nodiscard]] bool is_known(const Path& git_folder) const;
  [[nodiscard]] Folder to_change(const Path& path) const;
  void set_aside(const Path& path, const Path& into, std::string_view what);
  void check_dot_git(const Path& repository);
  void record_listed_submodules(const Path& repository) const;
  void check_link(const Path& path);
  void check_git_folder(const Path& path);
  void check_commondir(const Path& git_folder, const FileState& now, const FileState& earlier);
  void check_hooks(const Path& git_folder, const FileState& now, const FileState& earlier);
  void check_config(const Folder& git_folder, const Path& path, const FileState& earlier);
  void restore_config(const Folder& git_folder, const Path& path, const FileState& earlier);
  void rewrite_config(const Path& path, const std::string& seen, const std::string& content);
  [[nodiscard]] bool is_dangerous(const GitSetting& setting, const Path& git_folder) const;
  [[nodiscard]] bool leads_to_unchecked_repository(const GitSetting& setting, const Path& git_folder) const;

  const CoveredPlaces& places_;
  const Baseline& baseline_;
  RepositoryFinder finder_;
  Paths repositories_;
  RepositoryFinder::GitFolders found_;
  bool is_final_ = true;
  size_t reports_ = 0;
};

}  // namespace hive
