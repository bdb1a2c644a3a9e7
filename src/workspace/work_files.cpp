#include "workspace/work_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <set>

#include "probes/file_search.h"
#include "support/glob.h"
#include "support/trees.h"
#include "workspace/config_file.h"

namespace hive {
namespace {

// These keep the end of a run quick in a large workspace.
constexpr size_t max_autorun_folders = 2000;
constexpr int max_autorun_depth = 3;
constexpr int max_depth_inside = 4;
constexpr const char* protected_key = "protected";
constexpr const char* autorun_key = "autorun";

// A link in place of a folder above a protected path would put another file there, so those folders match too
// if they are links.
StringMap protected_matches(const Path& top, const Strings& globs) {
  Strings parents;
  for (const auto& glob : globs) {
    for (Path parent = Path(glob).parent_path(); !parent.empty() && parent.filename() != "**";
         parent = parent.parent_path())
      append_unique(parents, parent.native());
  }
  Paths matches = search_files(top, globs, SIZE_MAX, ClosedFolders::reopen);
  for (const auto& parent : parents) {
    for (const Path& path : search_files(top, {parent}, SIZE_MAX, ClosedFolders::reopen)) {
      if (std::filesystem::is_symlink(path)) matches.push_back(path);
    }
  }
  StringMap targets;
  for (const Path& path : matches) {
    std::error_code is_no_link;
    targets[path.lexically_relative(top)] = std::filesystem::read_symlink(path, is_no_link);
  }
  return targets;
}

// A file with one of the `other_modes` does not count as empty.
bool is_empty_tree(const Folder& parent, const std::string& name, int depth, mode_t other_modes = 0) {
  const auto info = parent.status(name);
  const auto folder = parent.child(name);
  if (!folder || depth == max_depth_inside)
    return info && S_ISREG(info->st_mode) && info->st_size == 0 && (info->st_mode & other_modes) == 0;
  return std::ranges::all_of(folder->entries(), [&](const auto& entry) {
    return is_empty_tree(*folder, entry.name, depth + 1, other_modes);
  });
}

// An empty file runs nothing, and a folder's own time changes with every temporary file in it.
bool has_changed(const Folder& parent, const std::string& name, std::int64_t since, int depth) {
  const auto info = parent.status(name);
  const auto folder = info && S_ISDIR(info->st_mode) ? parent.child(name) : std::nullopt;
  if (!folder) return info && info->st_size > 0 && nanoseconds(info->st_ctim) >= since;
  // A folder that was moved into place keeps the times of its files.
  const bool is_renamed =
      nanoseconds(info->st_ctim) >= since && nanoseconds(info->st_ctim) != nanoseconds(info->st_mtim);
  if (is_renamed) return !is_empty_tree(parent, name, 0);
  return depth < max_depth_inside && std::ranges::any_of(folder->entries(), [&](const auto& entry) {
           return has_changed(*folder, entry.name, since, depth + 1);
         });
}

bool has_changed_at(const Folder& folder, const Path& place, std::int64_t since) {
  const std::string first = *place.begin();
  if (!place.has_parent_path()) return has_changed(folder, first, since, 0);
  const auto info = folder.status(first);
  const auto inner = folder.child(first);
  if (!inner) return info && S_ISLNK(info->st_mode) && nanoseconds(info->st_ctim) >= since;
  const bool is_renamed =
      nanoseconds(info.value().st_ctim) >= since && nanoseconds(info->st_ctim) != nanoseconds(info->st_mtim);
  return has_changed_at(*inner, place.lexically_relative(first), is_renamed ? 0 : since);
}

// Returns the autorun paths, with those that are absolute made relative to `top`.
Paths places_in(const Path& top, const Paths& autorun) {
  Paths places;
  for (const Path& path : autorun) {
    if (!path.is_absolute() || is_within(path, top))
      places.push_back(path.is_absolute() ? path.lexically_relative(top) : path);
  }
  return places;
}

Strings present_places(const Folder& folder, const Paths& places) {
  std::set<std::string> names;
  for (auto& entry : folder.entries()) names.insert(std::move(entry.name));
  Strings present;
  for (const Path& place : places) {
    if (!names.contains(*place.begin())) continue;
    const auto parent = folder.child(place.parent_path());
    if (!parent || parent->status(place.filename())) present.push_back(place);
  }
  return present;
}

void find_changed_autorun_files(const Path& path, const Folder& top, const Paths& autorun, std::int64_t since,
                                Strings& changed) {
  const Paths at_top = places_in(path, autorun);
  Paths below = autorun;
  std::erase_if(below, [](const Path& place) { return place.is_absolute(); });
  std::deque<std::pair<Path, int>> queue{{"", 0}};
  for (size_t count = 0; count < max_autorun_folders && !queue.empty(); ++count, queue.pop_front()) {
    const auto& [place, depth] = queue.front();
    const auto folder = top.child(place);
    if (!folder) continue;
    for (const auto& present : present_places(*folder, depth == 0 ? at_top : below)) {
      if (has_changed_at(*folder, present, since)) append_unique(changed, (path / place / present).native());
    }
    for (const auto& entry : depth < max_autorun_depth ? folder->entries() : std::vector<Folder::Entry>{}) {
      if (entry.is_folder && !entry.name.starts_with('.') && entry.name != "node_modules" &&
          queue.size() < max_autorun_folders)
        queue.emplace_back(place / entry.name, depth + 1);
    }
  }
}

}  // namespace

void record_work_files(const ProtectedRepositories& repositories, Baseline& baseline) {
  for (const Path& path : repositories.work_folders) {
    if (const auto top = Folder::open(path))
      baseline[baseline_key(*top, autorun_key)].content =
          pack(present_places(*top, places_in(path, repositories.autorun)));
  }
  for (const auto& [path, globs] : repositories.protected_globs)
    baseline[baseline_key(Folder::at(path), protected_key)].content =
        pack_map(protected_matches(path, globs));
}

void set_aside_new_protected_files(const ProtectedRepositories& repositories, const Baseline& baseline) {
  for (const auto& [path, globs] : repositories.protected_globs) {
    const auto top = Folder::open(path);
    const auto recorded = top ? baseline.find(baseline_key(*top, protected_key)) : baseline.end();
    if (recorded == baseline.end()) continue;
    const StringMap before = unpack_map(recorded->second.content);
    Strings moved;
    for (const auto& [spelling, target] : protected_matches(path, globs)) {
      const Path place = spelling;
      const auto known = before.find(spelling);
      const auto parent = top->child(place.parent_path());
      if (!parent || (known != before.end() && known->second == target) || mentions(spelling, aside_mark))
        continue;
      // A hard link to a protected file is found too, but is not in effect by its own name.
      if (target.empty() && !matches_any_glob(globs, spelling)) continue;
      const std::string name = aside_name(place.filename());
      ::chmod(fd_path(parent->fd()).c_str(), parent->status(".").value().st_mode | S_IRWXU);
      check(::renameat(parent->fd(), place.filename().c_str(), parent->fd(), name.c_str()), "set aside {}",
            path / place);
      moved.push_back(path / place.parent_path() / name);
    }
    if (!moved.empty())
      say(text("set aside what is new at a protected path, as {}; `hive-launch adopt FILE` puts one back",
               first_few(moved)));
  }
}

void name_changed_autorun_files(const ProtectedRepositories& repositories, const Baseline& baseline,
                                std::int64_t since) {
  Strings changed;
  for (const Path& path : repositories.autorun.empty() ? Paths{} : repositories.work_folders) {
    const auto top = Folder::open(path);
    if (!top) continue;
    find_changed_autorun_files(path, *top, repositories.autorun, since, changed);
    const auto recorded = baseline.find(baseline_key(*top, autorun_key));
    const Strings present = present_places(*top, places_in(path, repositories.autorun));
    for (const auto& place : recorded == baseline.end() ? Strings{} : unpack(recorded->second.content)) {
      if (!contains(present, place)) changed.push_back(text("{} (removed)", path / place));
    }
  }
  if (changed.empty()) return;
  say(
      text("{} changed during the run, and your own tools run what is there; look at it first, or pass "
           "--protect autorun",
           join(changed.size() > 20 ? Strings{first_few(changed)} : changed, ", ")));
}

void remove_placeholders(const Paths& paths) {
  for (const Path& path : paths) {
    const auto parent = Folder::at("/").child(path.parent_path().relative_path());
    // Among the work files a placeholder is read-only, which tells it from an empty file that somebody wants.
    const mode_t other_modes = contains(path, Path(".git")) ? 0 : S_IWUSR;
    if (parent && is_empty_tree(*parent, path.filename(), 0, other_modes)) parent->remove(path.filename());
  }
}

}  // namespace hive
