#include "workspace/git_protection.h"

#include <fcntl.h>

#include <cstdio>
#include <ctime>

#include "probes/git.h"
#include "support/git_links.h"
#include "workspace/repository_finder.h"

namespace hive {
namespace {

constexpr std::array<const char*, 2> config_files{"config", "config.worktree"};
constexpr size_t max_reports = 50;

using GitFolderState = std::map<std::string, FileState>;

Paths roots_of(const ProtectedRepositories& repositories) {
  Paths roots = repositories.work_folders;
  for (const Repository& repository : repositories.at_top) append_unique(roots, repository.git_folder);
  return roots;
}

class SetAsideProtection : public GitProtection {
 public:
  explicit SetAsideProtection(const ProtectedRepositories& repositories)
      : work_folders_(repositories.work_folders),
        write_roots_(repositories.write_roots),
        roots_(roots_of(repositories)),
        finder_(roots_, RepositoryFinder::before_the_run) {
    for (const Repository& repository : repositories.at_top) granted_.push_back(repository.git_folder);
    timespec start{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &start);  // This is the clock that stamps files.
    for (const Path& root : roots_) announce_run_in(root);
    note_other_runs();
    record_repositories();
    note_other_runs();
    finder_ = RepositoryFinder(roots_, start);
  }

  // New repositories are left alone until the end, because a test suite's own may need their hooks.
  void check_during_run() override { check_repositories(known_); }

  void check_after_run() override {
    is_final_ = true;
    accepted_.clear();
    check_repositories(all_repositories());
    // What was put back may be a link to something that changed.
    if (!reports_.empty()) check_repositories(all_repositories());
    for (const auto& report : reports_) say(report);
    if (!failures_.empty()) fail(Status::boundary_failed, "{}", join(failures_, "; "));
  }

 private:
  void record_repositories() {
    known_ = all_repositories();
    for (const Path& repository : known_) {
      if (auto link = finder_.dot_git(repository)) links_.emplace(repository, std::move(*link));
    }
    const RepositoryFinder::GitFolders found = finder_.git_folders(known_, granted_);
    for (const Path& path : found.symlinks) symlinks_[path] = real_path(path);
    for (const Path& path : found.folders) {
      const auto folder = finder_.open(path);
      if (!folder) continue;
      GitFolderState& state = states_[id_of(*folder)];
      for (const char* name : {"config", "config.worktree", "commondir"})
        state[name] = read_file_state(*folder, name);
      state["hooks"] = read_hooks(*folder, path);
    }
  }

  // A read lock tells other runs that this one works here. A folder cannot take a write lock, so it blocks
  // nobody.
  void announce_run_in(const Path& root) {
    const Fd& folder = locks_.emplace_back(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct flock shared {
      .l_type = F_RDLCK
    };
    ::fcntl(folder.get(), F_OFD_SETLK, &shared);
  }

  // If another run works here, what we record may be its agent's work, which is about to be set aside. So in
  // that case nothing is put back.
  void note_other_runs() {
    for (const Fd& folder : locks_) {
      struct flock others {
        .l_type = F_WRLCK
      };
      if (::fcntl(folder.get(), F_OFD_GETLK, &others) == 0 && others.l_type != F_UNLCK) restores_ = false;
    }
  }

  [[nodiscard]] Paths all_repositories() const {
    Paths found;
    for (const Path& folder : work_folders_) append(found, finder_.repositories(folder));
    return found;
  }

  template <typename Step>
  void attempt(const Path& path, const Step& step) {
    try {
      step();
    } catch (const std::exception& error) {
      failures_.push_back(text("{}: {}", path, error.what()));
    }
  }

  void check_repositories(const Paths& repositories) {
    failures_.clear();
    for (const Path& path : repositories) attempt(path, [&] { check_dot_git(path); });
    const RepositoryFinder::GitFolders found = finder_.git_folders(repositories, granted_);
    checked_folders_ = found.folders;
    for (const Path& path : found.symlinks) {
      const auto known = symlinks_.find(path);
      if (known != symlinks_.end() && known->second == real_path(path)) continue;
      attempt(path, [&] { set_aside(path, path.parent_path(), "a link to another git folder"); });
    }
    for (const Path& path : found.folders) attempt(path, [&] { check_git_folder(path); });
  }

  void report(const std::string& line) {
    if (reports_.size() < max_reports) reports_.push_back(line);
    if (reports_.size() == max_reports)
      reports_.emplace_back("set aside more; look for names with 'set-aside'");
  }

  [[nodiscard]] Folder to_change(const Path& path) const {
    auto folder = finder_.open_to_change(path);
    if (!folder) fail(Status::boundary_failed, "cannot open {}", path);
    return std::move(*folder);
  }

  static std::string aside_name(const Path& path) {
    return text("{}.set-aside-{}", path.filename().native().substr(0, 200), random_hex(4));
  }

  void set_aside(const Path& path, const Path& into, std::string_view what) {
    const std::string name = aside_name(path);
    [[maybe_unused]] const auto movable = finder_.open_to_change(path);  // Moving a folder rewrites its `..`.
    check(::renameat(to_change(path.parent_path()).fd(), path.filename().c_str(), to_change(into).fd(),
                     name.c_str()),
          "set aside {}", what);
    report(text("set aside {}: {} is now {}", what, path, into / name));
  }

  void put_back(const Path& path, const FileState& before) {
    if (!restores_) return keep_earlier_version(path, before);
    restore_file_state(to_change(path.parent_path()), path.filename(), before);
  }

  void keep_earlier_version(const Path& path, const FileState& before) {
    if (!before) return;
    const Path folder =
        path.parent_path().filename() == "hooks" ? path.parent_path().parent_path() : path.parent_path();
    const std::string name = "earlier-" + aside_name(path);
    restore_file_state(to_change(folder), name, before);
    report(text("another run shares this workspace, so {} was not put back; it is {}", path, folder / name));
  }

  // A hook may be a link into the working tree, so its target is recorded as a part of it.
  [[nodiscard]] FileState read_hooks(const Folder& git_folder, const Path& path) const {
    const auto add_target = [&](FileState& item, const Path& link) {
      const auto target = S_ISLNK(item.mode) ? real_path(link) : std::nullopt;
      const auto folder = target ? finder_.open(target->parent_path()) : std::nullopt;
      if (folder) item.children[*target] = read_file_state(*folder, target->filename());
    };
    FileState hooks = read_file_state(git_folder, "hooks");
    for (auto& [name, hook] : hooks.children) add_target(hook, path / "hooks" / name);
    add_target(hooks, path / "hooks");
    return hooks;
  }

  static bool is_same_link(const FileState& now, const FileState& before) {
    return S_ISLNK(now.mode) && S_ISLNK(before.mode) && now.content == before.content;
  }

  // `git worktree add` and `git submodule update` write such files. Their targets get checked in turn.
  [[nodiscard]] bool is_ordinary_link(const Path& repository, const DotGit& link) const {
    return S_ISREG(link.link.mode) && link.target && finder_.open(*link.target) &&
           !contains(work_folders_, repository) &&
           (contains(*link.target, Path("modules")) || contains(*link.target, Path("worktrees")));
  }

  [[nodiscard]] std::optional<std::string> find_folder(const Path& parent, FileId id) const {
    const auto folder = finder_.open(parent);
    for (const auto& entry : folder ? folder->entries() : std::vector<Folder::Entry>{}) {
      const auto inner = entry.is_folder ? folder->child(entry.name) : std::nullopt;
      if (inner && id_of(*inner) == id) return entry.name;
    }
    return std::nullopt;
  }

  void check_dot_git(const Path& repository) {
    const auto now = finder_.dot_git(repository);
    if (!now) return;
    const auto known = links_.find(repository);
    const DotGit* before = known == links_.end() ? nullptr : &known->second;
    if (before != nullptr && now->link == before->link && (now->target == before->target || !now->target) &&
        (now->link || now->id == before->id)) {
      return;
    }
    const auto moved =
        before != nullptr && !before->link ? find_folder(repository, before->id) : std::nullopt;
    // A fresh clone is fine, unless it displaces a repository that is still there or that was the
    // workspace's.
    const bool displaces = moved || (before != nullptr && contains(work_folders_, repository));
    if (!displaces && (!now->link || is_ordinary_link(repository, *now) || is_moved_link(*now))) return;
    set_aside(repository / ".git", repository, "a swapped .git");
    if (moved) {
      const Folder folder = to_change(repository);
      check(::renameat(folder.fd(), moved->c_str(), folder.fd(), ".git"), "move .git back");
    } else if (before != nullptr && before->link != now->link) {
      put_back(repository / ".git", before->link);
    }
  }

  // Whether this is the operator's own link, in a folder that has been renamed.
  [[nodiscard]] bool is_moved_link(const DotGit& link) const {
    return std::ranges::any_of(links_, [&](const auto& known) {
      return known.second.link == link.link && known.second.target == link.target && link.target;
    });
  }

  void check_git_folder(const Path& path) {
    const auto folder = finder_.open(path);
    if (!folder) return;
    GitFolderState& before = states_[id_of(*folder)];
    check_commondir(path, read_file_state(*folder, "commondir"), before["commondir"]);
    check_hooks(path, read_hooks(*folder, path), before["hooks"]);
    for (const char* name : config_files)
      check_config(path / name, read_file_state(*folder, name), before[name]);
  }

  void check_commondir(const Path& git_folder, const FileState& now, const FileState& before) {
    const bool is_worktrees_own =
        git_folder.parent_path().filename() == "worktrees" && S_ISREG(now.mode) &&
        (now.content == "../..\n" || now.content.empty());  // It is empty while git writes it.
    if (!now || now == before || is_worktrees_own) return;
    set_aside(git_folder / "commondir", git_folder, "a commondir file, which redirects config and hooks");
    put_back(git_folder / "commondir", before);
  }

  void check_hooks(const Path& git_folder, const FileState& now, const FileState& before) {
    const Path hooks = git_folder / "hooks";
    if (!now || now == before) return;
    if (!S_ISDIR(now.mode) || !now.restorable) {
      set_aside(hooks, git_folder, "a swapped hooks folder");
      if (!is_same_link(now, before)) put_back(hooks, before);
      return;
    }
    for (const auto& [name, hook] : now.children) {
      const auto known = before.children.find(name);
      if (known != before.children.end() && known->second == hook) continue;
      attempt(hooks / name, [&, &name = name, &hook = hook] {
        set_aside(hooks / name, git_folder, "a new or changed hook");
        if (known != before.children.end() && !is_same_link(hook, known->second))
          put_back(hooks / name, known->second);
      });
    }
  }

  // A push to a folder runs that repository's hooks. Only the last check knows which repositories are
  // covered.
  [[nodiscard]] bool leads_to_unchecked_repository(const GitSetting& setting, const Path& git_folder) const {
    std::string place = setting.value.value_or("");
    if (!is_final_ || !names_location(setting) || (!setting.key.ends_with("url") && !mentions(place, "/")))
      return false;
    if (place.starts_with("file://")) place.erase(0, place.find('/', std::string_view("file://").size()));
    if (place.starts_with('~') || (place.starts_with('/') && mentions(place, "%"))) return true;
    return std::ranges::any_of(std::array{"", ".git"}, [&](const char* ending) {
      const auto real = real_path(git_folder.parent_path() / (place + ending));
      return real && is_within_any(*real, write_roots_) && !contains(checked_folders_, *real) &&
             !contains(checked_folders_, *real / ".git");
    });
  }

  [[nodiscard]] bool is_acceptable(const GitSetting& setting, const Path& git_folder) const {
    if (setting.key != "core.worktree")
      return is_harmless(setting) && !leads_to_unchecked_repository(setting, git_folder);
    // A submodule's git folder uses this setting to point back at its files.
    const Path files = git_folder / setting.value.value_or("/");
    const Path real = real_path(files).value_or(tidy(files));
    return contains(git_folder, Path("modules")) && is_within_any(real, work_folders_) &&
           !contains(real, Path(".git"));
  }

  void check_config(const Path& path, const FileState& now, const FileState& before) {
    if (!now || now == before || now == accepted_[path]) return;
    const auto settings = S_ISREG(now.mode) && now.restorable ? parse_git_config(now.content) : std::nullopt;
    if (!settings) {
      set_aside(path, path.parent_path(), "a git config that cannot be checked");
      return put_back(path, before);
    }
    const GitSettings old =
        parse_git_config(S_ISREG(before.mode) ? before.content : "").value_or(GitSettings{});
    GitSettings kept;
    Strings rejected;
    for (const GitSetting& setting : *settings) {
      if (contains(old, setting) || is_acceptable(setting, path.parent_path())) {
        kept.push_back(setting);
      } else if (rejected.size() < max_reports) {
        append_unique(rejected, setting.key);
      }
    }
    if (rejected.empty()) {
      // Where core.worktree leads can change while the file does not.
      if (!mentions(lower(now.content), "worktree")) accepted_[path] = now;
      return;
    }
    for (const GitSetting& setting : old) {
      if (restores_ && contains(rejected, setting.key)) append_unique(kept, setting);
    }
    const std::string copy = aside_name(path);
    try {
      if (!rewrite_config(path, now, kept, copy)) return;
      report(text("set aside {} from {}; the agent's version is {}", join(rejected, ", "), path, copy));
    } catch (const Error&) {
      // A full disk must not leave the settings in effect, and a rename needs no room.
      set_aside(path, path.parent_path(), "a git config that could not be rewritten");
    }
    if (!restores_) keep_earlier_version(path, before);
  }

  // Returns false if a check during the run gave way to git, whose write would otherwise be lost. We do not
  // take git's lock, because that would make git fail.
  bool rewrite_config(const Path& path, const FileState& seen, const GitSettings& kept,
                      const std::string& copy) {
    const Folder folder = to_change(path.parent_path());
    const std::string name = path.filename();
    const std::string content = show_git_config(kept);
    folder.replace(copy, content, seen.mode & 0777);
    // The lock is looked at before the file, because git finishes by renaming its lock over the file.
    if (!is_final_ && (has_new_lock(folder, path) || read_file_state(folder, name) != seen)) {
      folder.remove(copy);
      return false;
    }
    // With an exchange, even a write that comes in just now is kept, in the copy.
    if (::renameat2(folder.fd(), copy.c_str(), folder.fd(), name.c_str(), RENAME_EXCHANGE) != 0) {
      folder.replace(copy, seen.content, 0600);  // NFS cannot exchange files.
      folder.replace(name, content, seen.mode & 0777);
    }
    return true;
  }

  // A lock that the previous check also saw does not count. It was left behind, perhaps to shield a setting.
  bool has_new_lock(const Folder& folder, const Path& config) {
    const auto lock = folder.status(config.filename().native() + ".lock");
    if (!lock) return false;
    const std::pair changed(lock->st_ctim.tv_sec, lock->st_ctim.tv_nsec);
    return std::exchange(config_locks_[config], changed) != changed;
  }

  Paths work_folders_;
  Paths write_roots_;
  Paths roots_;
  Paths granted_;  // These are checked even if no `.git` leads to them any more.
  Paths checked_folders_;
  bool is_final_ = false;
  RepositoryFinder finder_;
  bool restores_ = true;
  std::vector<Fd> locks_;
  Paths known_;
  std::map<Path, DotGit> links_;
  std::map<Path, std::optional<Path>> symlinks_;
  std::map<FileId, GitFolderState> states_;
  std::map<Path, FileState> accepted_;
  std::map<Path, std::pair<time_t, long>> config_locks_;
  Strings reports_;
  Strings failures_;
};

}  // namespace

std::unique_ptr<GitProtection> protect_repositories(const ProtectedRepositories& repositories) {
  return std::make_unique<SetAsideProtection>(repositories);
}

}  // namespace hive
