#include <unistd.h>

#include "support/store.h"
#include "workspace/git_protection.h"

namespace hive {
namespace {

std::optional<Folder> open_if_it_is(const Path& path, const FileId& id) {
  auto folder = Folder::open(path);
  return folder && id_of(*folder) == id ? std::move(folder) : std::nullopt;
}

// Nothing held the folders open meanwhile. So one that is not where it was is looked for among the present
// run's, and beside its old place.
std::optional<Folder> find_by_id(const Path& path, const FileId& id, const ProtectedRepositories& present) {
  if (auto folder = open_if_it_is(path, id)) return folder;
  const bool is_git_folder = path.filename() == ".git";
  const Path old_parent = (is_git_folder ? path.parent_path() : path).parent_path();
  Paths candidates = present.work_folders;
  for (const auto& name : names_in(old_parent)) candidates.push_back(old_parent / name);
  for (const Path& candidate : candidates) {
    if (auto folder = open_if_it_is(is_git_folder ? candidate / ".git" : candidate, id)) return folder;
  }
  return std::nullopt;
}

std::map<Path, Folder> find_folders(const RunRecord& record, const ProtectedRepositories& present) {
  std::map<Path, Folder> found;
  // The map has a folder before the paths in it, which have usually moved with it.
  for (const auto& [path, id] : record.ids) {
    if (path.filename() == "hooks") continue;
    Path expected = path;
    for (const auto& [outer, folder] : found) {
      if (is_within(path, outer))
        expected = present_path(folder).value_or(outer) / path.lexically_relative(outer);
    }
    if (auto folder = find_by_id(expected, id, present)) found.emplace(path, std::move(*folder));
  }
  return found;
}

void finish_run(const Path& folder, const ProtectedRepositories& present) {
  auto record = RunRecord::load(folder);
  if (!record) return remove_tree(folder);
  std::map<Path, Folder> folders = find_folders(*record, present);
  const Strings places = to_strings(record->repositories.work_folders);
  if (folders.empty()) {
    // The record is kept, in case the folder has only moved and a later run starts in it.
    if (read_file(folder / "missing")) return;
    say(
        text("WARNING: an earlier run in {} was interrupted, and that folder is gone, so its git hooks and "
             "config were "
             "not checked; if you moved it, start a run there",
             first_few(places)));
    return write_file(folder / "missing", "");
  }
  say(text("finishing the clean-up of an earlier run in {}", first_few(places)));
  GitProtection protection(std::move(*record), std::move(folders));
  protection.finish_locked();
  protection.discard();
}

}  // namespace

void finish_interrupted_runs(const ProtectedRepositories& repositories) {
  const Path records = repositories.record.parent_path();
  const auto is_abandoned = [&](const std::string& name) { return !is_locked(records / name); };
  if (std::ranges::none_of(names_in(records), is_abandoned)) return;
  const Fd lock = lock_folder(records);
  for (const auto& name : names_in(records)) {
    try {
      if (is_abandoned(name)) finish_run(records / name, repositories);
    } catch (const Error& error) {
      say(text("WARNING: the clean-up recorded in {} is still not finished: {}", records / name,
               error.what()));
    }
  }
}

}  // namespace hive
