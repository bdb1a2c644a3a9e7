#pragma once

#include <limits>

#include "probes/file_state.h"
#include "probes/git.h"

namespace hive {

// Whatever is called `.git` in some folder.
struct DotGit {
  FileState link;              // This is empty if `.git` is a folder.
  std::optional<Path> target;  // This is the git folder, with symlinks resolved.
  FileId id;                   // This identifies the target.
};

// Finds repositories in folders that an agent may have changed. It never leaves those folders.
class RepositoryFinder {
 public:
  // A folder whose permissions were taken from its owner after `since` gets them back, because git might
  // still be able to use what is in it.
  RepositoryFinder(Paths roots, std::int64_t since) : roots_(std::move(roots)), since_(since) {}
  static constexpr std::int64_t before_the_run = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] std::optional<Folder> open(const Path& path) const;
  // Works like open(), and also makes the folder writable.
  [[nodiscard]] std::optional<Folder> open_to_change(const Path& path) const;

  // Returns `top`, and the folders up to two levels below it that hold a `.git` or might be git folders.
  [[nodiscard]] Paths repositories(const Path& top) const;
  [[nodiscard]] std::optional<DotGit> dot_git(const Path& repository) const;

  struct GitFolders {
    Paths folders;
    Paths symlinks;  // These lie where git looks for a submodule's or a worktree's folder.
  };
  // Returns the git folders of these repositories and the `known` ones, with those of their submodules and
  // worktrees.
  [[nodiscard]] GitFolders git_folders(const Paths& repositories, const Paths& known) const;

  [[nodiscard]] bool changed(const struct stat& info) const;

 private:
  void list_folders(const Folder& folder, const std::string& prefix, int levels_left, Strings& found) const;
  void find_git_folders(const Path& path, int levels_left, bool surely_one, GitFolders& found) const;
  void reopen(const Folder& parent, const std::string& name, mode_t rights) const;

  Paths roots_;
  std::int64_t since_;
};

// Returns where an open folder is now, or nothing if it has been removed.
std::optional<Path> present_path(const Folder& folder);

}  // namespace hive
