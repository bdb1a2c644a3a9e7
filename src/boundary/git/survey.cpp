#include "boundary/git/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "boundary/common/cpus.h"
#include "support/error.h"
#include "support/git_links.h"

namespace hive {
namespace {

constexpr int repository_depth = 2;
constexpr int module_depth = 32;
constexpr int hook_depth = 4;
// Bytes. The agent must not be able to exhaust our memory with a folder of large files.
constexpr size_t item_budget = size_t{8} << 20;
constexpr size_t cost_of_an_entry = 4096;

Item read_item_to_depth(const Folder& folder, const std::string& name, int levels_left, size_t& budget) {
  const auto info = folder.status(name);
  if (!info) return {};
  Item item{.mode = info->st_mode};
  std::optional<std::string> content;
  if (S_ISREG(info->st_mode)) {
    if (static_cast<size_t>(info->st_size) <= std::min(max_file_size, budget)) content = folder.read(name);
  } else if (S_ISLNK(info->st_mode)) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlinkat(folder.fd(), name.c_str(), target.data(), target.size());
    if (size >= 0) content.emplace(target.data(), size);
  } else if (const auto inner = folder.child(name);
             inner && levels_left > 0 && (info->st_mode & S_IRUSR) != 0) {
    content = "";
    for (const auto& entry : inner->entries()) {
      if (entry.name.ends_with(".sample")) continue;
      if (budget == 0) content.reset();
      if (budget > 0)
        item.children[entry.name] = read_item_to_depth(*inner, entry.name, levels_left - 1, budget);
    }
  }
  budget -= std::min(budget, content.value_or("").size() + cost_of_an_entry);
  item.restorable = content.has_value();
  item.content =
      content.value_or(text("{}:{}.{}", info->st_ino, info->st_ctim.tv_sec, info->st_ctim.tv_nsec));
  return item;
}

bool is_git_folder(const Folder& folder) {
  return folder.status("HEAD") && (folder.status("objects") || folder.status("commondir"));
}

// Only a hint, so it may pass through a symlink: Survey::open() has the last word.
bool might_be_repository(const Folder& top, const std::string& folder) {
  return std::ranges::any_of(std::array{"/.git", "/HEAD"}, [&](const char* name) {
    return ::faccessat(top.fd(), (folder + name).c_str(), F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) == 0 ||
           (errno != ENOENT && errno != ENOTDIR);
  });
}

}  // namespace

Item read_item(const Folder& folder, const std::string& name) {
  size_t budget = item_budget;
  return read_item_to_depth(folder, name, hook_depth, budget);
}

void write_item(const Folder& folder, const std::string& name, const Item& item) {
  if (!item || !item.restorable) return;
  if (S_ISREG(item.mode)) {
    folder.replace(name, item.content, item.mode & 0777);
  } else if (S_ISLNK(item.mode)) {
    check(::symlinkat(item.content.c_str(), folder.fd(), name.c_str()), "restore {}", name);
  } else {
    const Folder inner = folder.make_child(name);
    for (const auto& [child_name, child] : item.children) write_item(inner, child_name, child);
  }
}

FileId id_of(const Folder& folder) {
  struct stat info {};
  check(::fstat(folder.fd(), &info), "inspect a git folder");
  return {info.st_dev, info.st_ino};
}

bool Survey::changed(const struct stat& info) const {
  return std::pair(info.st_ctim.tv_sec, info.st_ctim.tv_nsec) >= std::pair(since_.tv_sec, since_.tv_nsec);
}

void Survey::reopen(const Folder& parent, const std::string& name, mode_t rights) const {
  const auto folder = parent.child(name);
  struct stat info {};
  if (folder && ::fstat(folder->fd(), &info) == 0 && (info.st_mode & rights) != rights && changed(info)) {
    ::chmod(fd_path(folder->fd()).c_str(), (info.st_mode & 07777) | rights);
  }
}

std::optional<Folder> Survey::open(const Path& path) const {
  if (has_passed(deadline_)) return std::nullopt;
  // The outermost root: an inner one could have been swapped for a symlink.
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

std::optional<Folder> Survey::open_to_change(const Path& path) const {
  auto folder = open(path);
  if (folder) reopen(*folder, ".", S_IRWXU);
  return folder;
}

void Survey::list_folders(const Folder& folder, const std::string& prefix, int levels_left,
                          Strings& found) const {
  for (const auto& entry : folder.entries(deadline_)) {
    if (!entry.is_folder || entry.name == ".git") continue;
    if (levels_left > 1 && !has_passed(deadline_)) {
      const auto info = folder.status(entry.name);
      if (info && (info->st_mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR)) {
        reopen(folder, entry.name, S_IRUSR | S_IXUSR);
      }
      // Two links mean no subfolders, which spares reading a folder of many files.
      if (const auto inner = info && info->st_nlink != 2 ? folder.child(entry.name) : std::nullopt) {
        list_folders(*inner, prefix + entry.name + "/", levels_left - 1, found);
      }
    }
    found.push_back(prefix + entry.name);
  }
}

Paths Survey::repositories(const Path& top) const {
  Paths found{top};
  const auto folder = open(top);
  Strings below;
  if (folder) list_folders(*folder, "", repository_depth, below);
  std::vector<char> is_candidate(below.size());
  const auto look = [&](size_t index) {
    is_candidate[index] = static_cast<char>(might_be_repository(*folder, below[index]));
  };
  // With a deadline, the other CPUs are busy setting the boundary up.
  for (size_t index = 0; deadline_ && index < below.size() && !has_passed(deadline_); ++index) look(index);
  if (!deadline_) share_out(below.size(), look);
  for (size_t index = 0; index < below.size(); ++index) {
    if (is_candidate[index] != 0) found.push_back(top / below[index]);
  }
  return found;
}

bool Survey::has_more_folders_than(size_t most, const Path& top) const {
  const auto folder = open(top);
  if (!folder) return false;
  size_t count = 0;
  const auto exceeds_with = [&](const std::string& name) {
    const auto info = folder->status(name);
    if (info && info->st_nlink > 2) count += info->st_nlink - 2;
    return count > most;
  };
  return exceeds_with(".") || std::ranges::any_of(folder->entries(deadline_), [&](const auto& entry) {
           return entry.is_folder && exceeds_with(entry.name);
         });
}

std::optional<DotGit> Survey::dot_git(const Path& repository) const {
  const auto folder = open(repository);
  if (!folder) return std::nullopt;
  if (const auto inner = folder->child(".git")) return DotGit{{}, repository / ".git", id_of(*inner)};
  DotGit found{read_item(*folder, ".git"), {}, {}};
  if (!found.link) return std::nullopt;
  found.target = S_ISLNK(found.link.mode) ? real_path(repository / ".git")
                                          : follow_git_file(repository, found.link.content);
  if (const auto target = found.target ? Folder::open(*found.target) : std::nullopt)
    found.id = id_of(*target);
  return found;
}

void Survey::find_git_folders(const Path& path, int levels_left, bool surely_one, GitFolders& found) const {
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

Survey::GitFolders Survey::git_folders(const Paths& repositories, const Paths& known) const {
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
