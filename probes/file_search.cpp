#include "probes/file_search.h"

#include <fcntl.h>
#include <unistd.h>

#include <deque>
#include <functional>
#include <set>

#include "support/glob.h"
#include "support/trees.h"

namespace hive {
namespace {

// A visitor gets an entry's parent, its path below the top, and the entry. It returns whether to look inside.
using EntryVisitor = std::function<bool(const Folder&, const std::string&, const Folder::Entry&)>;

struct SearchTop {
  const Path& path;
  ClosedFolders closed;
};

// The agent could open a folder of ours again. It has no more rights than we have to someone else's.
bool can_search(const Folder& folder, const SearchTop& top, const std::string& place, int depth) {
  const bool may_refuse = top.closed == ClosedFolders::refuse;
  if (depth > max_tree_depth && may_refuse) {
    fail(Status::refused,
         "{} has folders over {} deep, which is too deep to search for --hide and --protect; remove them",
         top.path, max_tree_depth);
  }
  if (::faccessat(folder.fd(), ".", R_OK | X_OK, AT_EACCESS) == 0) return depth <= max_tree_depth;
  struct stat info {};
  if (::fstat(folder.fd(), &info) < 0 || info.st_uid != ::geteuid()) return false;
  if (may_refuse) {
    fail(Status::refused, "{0} cannot be searched for --hide and --protect; run `chmod u+rx {0}`",
         shell_quote((top.path / place).native()));
  }
  return depth <= max_tree_depth &&
         ::chmod(fd_path(folder.fd()).c_str(), info.st_mode | S_IRUSR | S_IXUSR) == 0;
}

void visit_entries(const Folder& folder, const SearchTop& top, const std::string& place, int depth,
                   const EntryVisitor& visit) {
  if (!can_search(folder, top, place, depth)) return;
  for (const auto& entry : folder.entries()) {
    const std::string inner = place + entry.name;
    if (!visit(folder, inner, entry) || !entry.is_folder) continue;
    if (const auto child = folder.child(entry.name))
      visit_entries(*child, top, inner + "/", depth + 1, visit);
  }
}

}  // namespace

Paths search_files(const Path& folder, const Strings& globs, size_t limit, ClosedFolders closed) {
  const SearchTop start{folder, closed};
  const Folder top = Folder::at(folder);
  Strings names;
  for (const auto& glob : globs) append_unique(names, glob.substr(glob.rfind('/') + 1));
  Paths found;
  std::set<std::pair<dev_t, ino_t>> linked;
  const auto note_links = [&](const Folder& parent, const std::string& /*place*/,
                              const Folder::Entry& entry) {
    const auto info = parent.status(entry.name);
    if (info && S_ISREG(info->st_mode) && info->st_nlink > 1) linked.emplace(info->st_dev, info->st_ino);
    return true;
  };
  visit_entries(top, start, "", 0,
                [&](const Folder& parent, const std::string& place, const Folder::Entry& entry) {
                  if (found.size() >= limit) return false;
                  // Most entries are ruled out by their name, which is much quicker.
                  if (!matches_any_glob(names, entry.name) || !matches_any_glob(globs, place))
                    return entry.name != ".git";
                  found.push_back(folder / place);
                  note_links(parent, place, entry);
                  if (const auto child = parent.child(entry.name))
                    visit_entries(*child, start, place + "/", 0, note_links);
                  return false;
                });
  if (linked.empty()) return found;
  visit_entries(top, start, "", 0,
                [&](const Folder& parent, const std::string& place, const Folder::Entry& entry) {
                  if (found.size() >= limit || contains(found, folder / place)) return false;
                  const auto info = parent.status(entry.name);
                  if (info && linked.contains({info->st_dev, info->st_ino})) found.push_back(folder / place);
                  return true;
                });
  return found;
}

// A folder's remotes are trusted only because each run checks them, so this must find no git folder that
// RepositoryFinder would miss.
Paths search_git_folders(const Path& folder, size_t limit) {
  constexpr int repository_depth = 2;
  constexpr int module_depth = 16;
  enum class Role { work_tree, dot_git, modules, module };
  struct Place {
    Path path;
    Role role;
    int levels_left;
  };
  const auto top = Folder::open(folder);
  if (!top) return {};
  Paths found;
  std::deque<Place> queue{{"", Role::work_tree, repository_depth}};
  for (size_t count = 0; count < limit && !queue.empty(); ++count, queue.pop_front()) {
    const auto& [path, role, levels_left] = queue.front();
    const auto current = top->child(path);
    if (!current) continue;
    if (role != Role::modules && current->status("HEAD") &&
        (current->status("objects") || current->status("commondir"))) {
      if (current->child("objects")) found.push_back(tidy(folder / path));
      if (current->child("modules"))
        queue.push_back({path / "modules", Role::modules, role == Role::module ? levels_left : module_depth});
      continue;
    }
    if (role == Role::work_tree && current->child(".git")) queue.push_back({path / ".git", Role::dot_git, 0});
    for (const auto& entry : levels_left > 0 ? current->entries() : std::vector<Folder::Entry>{}) {
      if (entry.is_folder && entry.name != ".git" && entry.name != "node_modules" && queue.size() < limit)
        queue.push_back({path / entry.name, role == Role::work_tree ? role : Role::module, levels_left - 1});
    }
  }
  return found;
}

}  // namespace hive
