#pragma once

#include <limits>
#include <map>

#include "support/files.h"

namespace hive {

using FileId = std::pair<dev_t, ino_t>;

// A file, symlink or tree, as git would read it.
struct Item {
  mode_t mode = 0;  // Zero if there is none.
  std::string content;
  bool restorable = true;  // If not, `content` only tells one version from another.
  std::map<std::string, Item> children;
  bool operator==(const Item&) const = default;
  explicit operator bool() const { return mode != 0; }
};

// Leaves out hooks' samples, which git never runs.
Item read_item(const Folder& folder, const std::string& name);
void write_item(const Folder& folder, const std::string& name, const Item& item);

// What is called `.git` in some folder.
struct DotGit {
  Item link;                   // Unless it is a folder.
  std::optional<Path> target;  // The git folder, with symlinks resolved.
  FileId id;                   // Of the target.
};

// Finds repositories in folders that an agent may have changed. It never leaves those folders.
class Survey {
 public:
  // A folder that was closed to its owner after `since` is opened again, since git could still enter it.
  // After the deadline nothing more is found.
  Survey(Paths roots, timespec since, Deadline deadline = {})
      : roots_(std::move(roots)), since_(since), deadline_(deadline) {}
  static constexpr timespec before_the_run{std::numeric_limits<time_t>::max(), 0};

  [[nodiscard]] std::optional<Folder> open(const Path& path) const;
  // As open(), with the right to change it.
  [[nodiscard]] std::optional<Folder> open_to_change(const Path& path) const;

  // `top` and the folders up to two below it that hold a `.git`, or might be git folders themselves.
  [[nodiscard]] Paths repositories(const Path& top) const;
  // Whether link counts show at a glance that repositories() would look into more than `most` folders.
  [[nodiscard]] bool has_more_folders_than(size_t most, const Path& top) const;
  [[nodiscard]] std::optional<DotGit> dot_git(const Path& repository) const;

  struct GitFolders {
    Paths folders;
    Paths symlinks;  // Where git would look for a submodule's or worktree's folder.
  };
  // The git folders of these repositories and the `known` ones, with those of their submodules and worktrees.
  [[nodiscard]] GitFolders git_folders(const Paths& repositories, const Paths& known) const;

  [[nodiscard]] bool changed(const struct stat& info) const;

 private:
  void list_folders(const Folder& folder, const std::string& prefix, int levels_left, Strings& found) const;
  void find_git_folders(const Path& path, int levels_left, bool surely_one, GitFolders& found) const;
  void reopen(const Folder& parent, const std::string& name, mode_t rights) const;

  Paths roots_;
  timespec since_;
  Deadline deadline_;
};

FileId id_of(const Folder& folder);

}  // namespace hive
