#include "workspace/git_protection.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/git.h"
#include "support/store.h"
#include "workspace/config_file.h"
#include "workspace/separate_git.h"
#include "workspace/work_files.h"

namespace hive {
namespace {

// Every git folder is kept open, and the usual limit is 1,024 descriptors.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

Fd open_for_lock(const Folder& folder, const char* name) {
  return Fd(::openat(folder.fd(), name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void watch_shared_parts(const SharedGitCheck& check, Watcher& watcher) {
  for (const Path& path : check.repositories()) {
    if (const auto folder = check.finder().open(path)) watcher.watch(*folder, {".git"});
  }
  for (const Path& path : check.git_folders()) {
    const auto folder = check.finder().open(path);
    if (!folder) continue;
    watcher.watch(*folder,
                  {"config", "config.worktree", "commondir", "hooks", "modules", "worktrees", config_holder});
    for (const char* name : {"hooks", "modules", "worktrees"}) {
      if (const auto inner = folder->child(name)) watcher.watch(*inner, {});
    }
    if (const auto holder = folder->child(config_holder)) watcher.watch(*holder, {"config"});
  }
}

// A native sandbox needs its placeholders for as long as it runs.
bool has_other_run_in(const Path& own_record, const Paths& work_folders) {
  return std::ranges::any_of(other_records(own_record), [&](const RunRecord& other) {
    const ProtectedRepositories& theirs = other.repositories;
    return !theirs.placeholders.empty() && is_locked(theirs.record) &&
           std::ranges::find_first_of(theirs.work_folders, work_folders) != theirs.work_folders.end();
  });
}

}  // namespace

GitProtection::GitProtection(const ProtectedRepositories& repositories) : record_{repositories} {}

GitProtection::GitProtection(RunRecord record, std::map<Path, Folder> folders)
    : record_(std::move(record)),
      folders_(std::move(folders)),
      baseline_(load_baseline(record_.repositories.record)) {}

// Without a record, on a disk that is full or read-only, there is nothing to share with other runs.
Fd GitProtection::lock_records() const {
  return record_lock_ ? lock_folder(records()) : Fd();
}

void GitProtection::follow(const Path& path) {
  auto folder = folders_.contains(path) ? std::nullopt : Folder::at("/").child(path.relative_path());
  if (!folder) return;
  record_.ids[path] = id_of(*folder);
  folders_.emplace(path, std::move(*folder));
}

std::vector<int> GitProtection::prepare() {
  const ProtectedRepositories& repositories = record_.repositories;
  finish_interrupted_runs(repositories);
  if (repositories.work_folders.empty()) return {};
  for (const Path& path : repositories.work_folders) follow(path);
  for (const Repository& repository : repositories.at_top) follow(repository.git_folder);
  for (const SeparateGit& separate : repositories.separate) follow(separate.git_folder);
  record_.start = file_clock_now();
  Fd lock;
  try {
    lock = lock_folder(records());
    Fd own = lock_folder(repositories.record);
    record_.save();
    record_lock_ = std::move(own);
  } catch (const StorageError& error) {
    if (!repositories.separate.empty()) throw;
    if (!repositories.at_top.empty())
      say(text("if this run is killed, its git hooks and config stay unchecked: {}", error.what()));
  }
  const Strings failures =
      for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
        SeparateSettings(separate, folder, path).create();
        const Fd& holder = holder_locks_[separate.git_folder] = open_for_lock(folder, config_holder);
        hive::check(::flock(holder.get(), LOCK_SH | LOCK_NB), "lock {}", path / config_holder);
        if (const auto hooks = folder.child("hooks"))
          record_.ids[separate.git_folder / "hooks"] = id_of(*hooks);
        if (separate.has_hooks) held_hooks_.insert(separate.git_folder);
        if (repositories.holds_links) held_links_.insert(separate.git_folder);
      });
  if (!failures.empty()) {
    // The clean-up needs the lock, and undoes what was made.
    lock.reset();
    finish();
    discard();
    fail(Status::boundary_failed,
         "the agent cannot get git settings of its own in {}; or pass --git-settings shared", failures[0]);
  }
  std::vector<int> kept{record_lock_.get()};
  for (const auto& entry : folders_) kept.push_back(entry.second.fd());
  for (const auto& entry : holder_locks_) kept.push_back(entry.second.get());
  std::erase(kept, -1);
  return kept;
}

void GitProtection::begin() {
  if (folders_.empty()) return;
  raise_descriptor_limit();
  CoveredPlaces covered = places();
  covered.since = RepositoryFinder::before_the_run;
  const Baseline none;
  const Fd lock = lock_records();
  const SharedGitCheck shared(covered, none);
  Baseline& baseline = baseline_.emplace(shared.read_baseline());
  for (const Path& path : shared.git_folders()) {
    if (path.filename() == ".git") follow(path);
  }
  if (record_lock_) inherit_baseline(records(), baseline);
  record_work_files(record_.repositories, baseline);
  if (!record_lock_) return;
  record_.save();
  save_baseline(record_.repositories.record, baseline);
}

std::optional<Path> GitProtection::present(const Path& path) const {
  // The innermost folder that is followed says where the path is now.
  for (Path folder = path; folder.has_relative_path(); folder = folder.parent_path()) {
    const auto followed = folders_.find(folder);
    if (followed == folders_.end()) continue;
    const auto now = present_path(followed->second);
    return now ? std::optional(tidy(*now / path.lexically_relative(folder))) : std::nullopt;
  }
  return record_.ids.contains(path) ? std::nullopt : std::optional(path);
}

ProtectedRepositories GitProtection::present_repositories() const {
  ProtectedRepositories now = record_.repositories;
  for (Paths* paths : {&now.work_folders, &now.write_roots, &now.placeholders, &now.autorun}) {
    for (const Path& path : std::exchange(*paths, {})) {
      if (const auto moved = path.is_absolute() ? present(path) : path) paths->push_back(*moved);
    }
  }
  for (auto& [folder, globs] : std::exchange(now.protected_globs, {})) {
    if (const auto moved = present(folder)) now.protected_globs[*moved] = std::move(globs);
  }
  return now;
}

CoveredPlaces GitProtection::places() const {
  const ProtectedRepositories now = present_repositories();
  CoveredPlaces covered{.work_folders = now.work_folders,
                        .write_roots = now.write_roots,
                        .since = record_.start,
                        .state = records().parent_path()};
  for (const auto& [first_path, folder] : folders_) {
    if (contains(record_.repositories.work_folders, first_path)) {
      // A repository that the operator makes in its place is not held, and is checked like any other.
      if (now.holds_git_folders && folders_.contains(first_path / ".git") && folder.child(".git"))
        covered.operators_own.insert(baseline_key(folder, ".git"));
    } else if (const auto path = present_path(folder)) {
      covered.git_folders.push_back(*path);
    }
  }
  for (const SeparateGit& separate : now.separate) {
    const auto found = folders_.find(separate.git_folder);
    if (found == folders_.end()) continue;
    const Folder& folder = found->second;
    if (has_config_link(folder)) covered.operators_own.insert(baseline_key(folder, "config"));
    if (has_hooks_covered(separate, folder) || holds_hooks(separate, folder))
      covered.operators_own.insert(baseline_key(folder, "hooks"));
    const Path worktrees = present_path(folder).value_or(separate.git_folder) / "worktrees";
    for (const auto& name : separate.has_worktrees ? names_in(worktrees) : Strings{}) {
      if (!contains(separate.shared_worktrees, name)) covered.operators_folders.push_back(worktrees / name);
    }
  }
  return covered;
}

// One repository's failure must not keep the others from their turn. Returns the errors.
template <typename Step>
Strings GitProtection::for_each_separate(const Step& step) {
  Strings failures;
  for (const SeparateGit& separate : record_.repositories.separate) {
    const auto folder = folders_.find(separate.git_folder);
    const auto path = folder == folders_.end() ? std::nullopt : present_path(folder->second);
    try {
      if (path) step(separate, folder->second, *path);
    } catch (const std::exception& error) {
      failures.push_back(text("{}: {}", path.value_or(separate.git_folder), error.what()));
    }
  }
  return failures;
}

// Returns the baseline keys of the configs that are still behind their links. One that is replaced after this
// must be left to the next check, because only a noticed replacement ends the hold on the link.
std::set<std::string> GitProtection::follow_operators_changes() {
  std::set<std::string> linked;
  for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
    if (has_config_link(folder)) {
      linked.insert(baseline_key(folder, "config"));
    } else {
      notice_replaced_config(separate, folder, path);
    }
  });
  // This is a loop of its own, so that an error with a config cannot skip the hooks beside it.
  for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
    follow_operators_hooks(separate, folder, path);
  });
  return linked;
}

// `hive-launch adopt` and other runs change the stored baseline.
void GitProtection::reload_baseline() {
  if (auto stored = record_lock_ ? load_baseline(record_.repositories.record) : std::nullopt)
    baseline_ = std::move(stored);
}

void GitProtection::share_changes(const Baseline& changes) const {
  try {
    update_baselines(records(), changes);
  } catch (const StorageError&) {
    // Another run then sets the same thing aside once more, or puts an older version back.
  }
}

bool GitProtection::check(Watcher& watcher) {
  if (!baseline_) return false;
  const Fd lock = lock_records();
  reload_baseline();
  const std::set<std::string> linked = follow_operators_changes();
  CoveredPlaces covered = places();
  covered.operators_own.insert(linked.begin(), linked.end());
  SharedGitCheck shared(covered, *baseline_);
  watch_shared_parts(shared, watcher);
  shared.check(false);
  share_changes(shared.restored);
  bool is_unfinished = shared.is_unfinished;
  for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
    // The operator may have replaced the hooks during this check, which has then left them alone.
    if (has_new_hooks_folder(separate, folder) && holds_hooks(separate, folder)) is_unfinished = true;
    if (!has_config_link(folder)) {
      if (linked.contains(baseline_key(folder, "config"))) is_unfinished = true;
      // The config may have been rewritten just now, and then passes the next check.
      const auto holder = folder.child(config_holder);
      const auto checked = shared.passed.find(baseline_key(folder, "config"));
      if (holder && holder->status("config") && checked != shared.passed.end())
        is_unfinished = !restore_config_link(folder, checked->second) || is_unfinished;
      return;
    }
    const SeparateSettings settings(separate, folder, path);
    settings.watch(watcher);
    is_unfinished = !settings.update() || is_unfinished;
  });
  return is_unfinished;
}

void GitProtection::name_missing_repositories() const {
  Strings missing;
  for (const auto& [path, id] : record_.ids) {
    const auto folder = folders_.find(path);
    if (path.filename() != "hooks" && (folder == folders_.end() || !present_path(folder->second)))
      missing.push_back(path);
  }
  if (missing.empty()) return;
  say(text(
      "{} is gone, so it was not checked; if it was copied elsewhere, look at the hooks and config there",
      first_few(missing)));
}

void GitProtection::finish() {
  if (folders_.empty()) return;
  const Fd lock = lock_records();
  reload_baseline();
  finish_locked();
}

Strings GitProtection::check_work_files(const ProtectedRepositories& now) const {
  name_missing_repositories();
  try {
    set_aside_new_protected_files(now, baseline_.value());
    name_changed_autorun_files(now, baseline_.value(), record_.start);
    return {};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

void GitProtection::finish_locked() {
  const ProtectedRepositories now = present_repositories();
  if (!now.placeholders.empty() && !has_other_run_in(now.record, record_.repositories.work_folders))
    remove_placeholders(now.placeholders);
  std::set<std::string> linked = baseline_ ? follow_operators_changes() : std::set<std::string>{};
  CoveredPlaces covered = places();
  covered.operators_own.merge(linked);
  const Baseline none;
  std::optional<SharedGitCheck> shared(std::in_place, covered, baseline_ ? *baseline_ : none);
  const auto is_mergeable = [&](const GitSetting& setting, const Path& path) {
    return shared->is_mergeable(setting, path);
  };
  bool has_new_worktrees = false;
  Strings failures =
      for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
        const size_t count = names_in(path / "worktrees").size();
        SeparateSettings(separate, folder, path).merge(is_mergeable);
        has_new_worktrees = has_new_worktrees || names_in(path / "worktrees").size() != count;
      });
  // Without a baseline, the agent never started, or an earlier try has done this part.
  if (baseline_) {
    // The worktrees that the agent has added are checked like any other.
    if (has_new_worktrees) shared.emplace(covered, *baseline_);
    shared->check(true);
    share_changes(shared->restored);
    if (shared->is_unfinished) shared.emplace(covered, *baseline_).check(true);
    Strings unchecked = shared->failures;
    if (shared->is_unfinished) unchecked.emplace_back("a config kept changing while it was checked");
    append(unchecked, check_work_files(now));
    append(failures, unchecked);
    // The operator goes on working, so an old baseline serves for at most one more try.
    if (unchecked.empty() || !record_lock_) ::unlink((now.record / "baseline").c_str());
  }
  if (!failures.empty())
    fail(Status::boundary_failed, "{}; the next start tries again", join(failures, "; "));
  failures = for_each_separate([&](const SeparateGit& separate, const Folder& folder, const Path& path) {
    if (const auto own = holder_locks_.find(separate.git_folder); own != holder_locks_.end())
      ::flock(own->second.get(), LOCK_UN);
    const Fd holder = open_for_lock(folder, config_holder);
    if (!holder || ::flock(holder.get(), LOCK_EX | LOCK_NB) == 0)
      SeparateSettings(separate, folder, path).remove_mount_points();
  });
  if (!failures.empty())
    fail(Status::boundary_failed, "{}; the next start tries again", join(failures, "; "));
  for (const char* name : {"record", "baseline", plain_configs_file}) ::unlink((now.record / name).c_str());
  folders_.clear();
}

void GitProtection::discard() const {
  if (folders_.empty() && !record_.ids.empty()) remove_tree(record_.repositories.record);
}

}  // namespace hive
