#include "workspace/repository_finder.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "support/error.h"
#include "support/git_links.h"

namespace hive {
namespace {

constexpr int repository_depth = 2;
constexpr int module_depth = 32;

bool is_git_folder(const Folder& folder) {
  return folder.status("HEAD") && (folder.status("objects") || folder.status("commondir"));
}

// This is only a hint, so it may pass through a symlink. RepositoryFinder::open() then follows none.
bool might_be_repository(const Folder& top, const std::string& folder) {
  return std::ranges::any_of(std::array{"/.git", "/HEAD"}, [&](const char* name) {
    return ::faccessat(top.fd(), (folder + name).c_str(), F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) == 0 ||
           (errno != ENOENT && errno != ENOTDIR);
  });
}

}  // namespace

std::optional<Path> present_path(const Folder& folder) {
  std::error_code error;
  const Path path = std::filesystem::read_symlink(fd_path(folder.fd()), error);
  const auto there = error ? std::nullopt : Folder::open(path);
  return there && id_of(*there) == id_of(folder) ? std::optional(path) : std::nullopt;
}

bool RepositoryFinder::changed(const struct stat& info) const {
  return nanoseconds(info.st_ctim) >= since_;
}

void RepositoryFinder::reopen(const Folder& parent, const std::string& name, mode_t rights) const {
  const auto folder = parent.child(name);
  struct stat info {};
  if (folder && ::fstat(folder->fd(), &info) == 0 && (info.st_mode & rights) != rights && changed(info)) {
    ::chmod(fd_path(folder->fd()).c_str(), (info.st_mode & 07777) | rights);
  }
}

std::optional<Folder> RepositoryFinder::open(const Path& path) const {
  // The walk starts at the outermost root, because an inner one could have been swapped for a symlink.
  const Path* outermost = nullptr;
  for (const Path& root : roots_) {
    if (is_within(path, root) && (outermost == nullptr || is_within(*outermost, root))) outermost = &root;
  }
  if (outermost == nullptr) return std::nullopt;
  auto folder = Folder::open(outermost->parent_path());
  const Path relative = path.lexically_relative(outermost->parent_path());
  if (auto found = folder ? folder->child(relative) : std::nullopt) {
    if (::faccessat(found->fd(), ".", R_OK | X_OK, AT_EACCESS) == 0) return found;
  }
  for (const Path& name : relative) {
    if (!folder) break;
    reopen(*folder, name, S_IRUSR | S_IXUSR);
    folder = folder->child(name);
  }
  return folder;
}

std::optional<Folder> RepositoryFinder::open_to_change(const Path& path) const {
  auto folder = open(path);
  if (folder) reopen(*folder, ".", S_IRWXU);
  return folder;
}

void RepositoryFinder::list_folders(const Folder& folder, const std::string& prefix, int levels_left,
                                    Strings& found) const {
  for (const auto& entry : folder.entries()) {
    if (!entry.is_folder || entry.name == ".git") continue;
    if (levels_left > 1) {
      const auto info = folder.status(entry.name);
      if (info && (info->st_mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR)) {
        reopen(folder, entry.name, S_IRUSR | S_IXUSR);
      }
      // A folder with a link count of two has no subfolders, so its files need not be listed.
      if (const auto inner = info && info->st_nlink != 2 ? folder.child(entry.name) : std::nullopt) {
        list_folders(*inner, prefix + entry.name + "/", levels_left - 1, found);
      }
    }
    found.push_back(prefix + entry.name);
  }
}

Paths RepositoryFinder::repositories(const Path& top) const {
  Paths found{top};
  const auto folder = open(top);
  Strings below;
  if (folder) list_folders(*folder, "", repository_depth, below);
  for (const auto& name : below) {
    if (might_be_repository(*folder, name)) found.push_back(top / name);
  }
  return found;
}

std::optional<DotGit> RepositoryFinder::dot_git(const Path& repository) const {
  const auto folder = open(repository);
  if (!folder) return std::nullopt;
  if (const auto inner = folder->child(".git")) return DotGit{{}, repository / ".git", id_of(*inner)};
  DotGit found{read_file_state(*folder, ".git"), {}, {}};
  if (!found.link) return std::nullopt;
  found.target = S_ISLNK(found.link.mode) ? real_path(repository / ".git")
                                          : follow_git_file(repository, found.link.content);
  if (const auto target = found.target ? Folder::open(*found.target) : std::nullopt)
    found.id = id_of(*target);
  return found;
}

void RepositoryFinder::find_git_folders(const Path& path, int levels_left, bool surely_one,
                                        GitFolders& found) const {
  const auto folder = open(path);
  if (!folder || contains(found.folders, path)) return;
  const auto look_below = [&](const Folder& parent, const Path& parent_path) {
    for (const auto& entry : parent.entries()) {
      if (entry.is_folder && levels_left > 0) {
        find_git_folders(parent_path / entry.name, levels_left - 1, false, found);
      } else if (const auto info = parent.status(entry.name);
                 info && (S_ISLNK(info->st_mode) || entry.is_folder)) {
        found.symlinks.push_back(parent_path / entry.name);
      }
    }
  };
  // A submodule's name may hold slashes, so its folder can lie several levels down.
  if (!surely_one && !is_git_folder(*folder)) return look_below(*folder, path);
  found.folders.push_back(path);
  for (const char* name : {"modules", "worktrees"}) {
    const auto info = folder->status(name);
    if (info && S_ISLNK(info->st_mode)) found.symlinks.push_back(path / name);
    if (const auto below = info ? open(path / name) : std::nullopt) look_below(*below, path / name);
  }
  const auto common = follow_git_link(path, folder->read("commondir").value_or(""));
  if (common && levels_left > 0) find_git_folders(*common, levels_left - 1, true, found);
}

RepositoryFinder::GitFolders RepositoryFinder::git_folders(const Paths& repositories,
                                                           const Paths& known) const {
  GitFolders found;
  for (const Path& path : known) find_git_folders(path, module_depth, true, found);
  for (const Path& repository : repositories) {
    if (const auto link = dot_git(repository); link && link->target) {
      find_git_folders(*link->target, module_depth, true, found);
    }
    // With no valid `.git`, git takes a folder that looks like a git folder for one.
    if (const auto folder = open(repository); folder && is_git_folder(*folder)) {
      find_git_folders(repository, module_depth, true, found);
    }
  }
  return found;
}

}  // namespace hive
