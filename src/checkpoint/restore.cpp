#include "checkpoint/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include <boost/range/adaptor/reversed.hpp>
#include <list>

#include "checkpoint/permissions.h"
#include "checkpoint/scan.h"

namespace hive {
namespace {

// Keeps the folders on the way to one path open and writable, until a path elsewhere is asked for.
class OpenFolders {
 public:
  explicit OpenFolders(const Paths& work_folders) : work_folders_(work_folders) {}

  const Folder& parent_of(const Path& path) {
    const Path folder = path.parent_path();
    while (!levels_.empty() && !is_within(folder, levels_.back().path)) levels_.pop_back();
    if (!levels_.empty() && levels_.back().path == folder) return levels_.back().folder;
    std::optional<OwnersRights> rights;
    std::optional<Folder> opened;
    if (contains(work_folders_, path)) {
      opened = open_parent_of(path);
    } else {
      const Folder& above = parent_of(folder);
      rights.emplace(above, folder.filename(), S_IRWXU);
      opened = above.child(folder.filename());
    }
    if (!opened) fail(Status::no, "{} is no longer a folder", folder);
    return levels_.emplace_back(Level{folder, std::move(*opened), std::move(rights)}).folder;
  }

  void close_all() { levels_.clear(); }

 private:
  struct Level {
    Path path;
    Folder folder;
    std::optional<OwnersRights> rights;
  };

  const Paths& work_folders_;
  std::list<Level> levels_;
};

// The time of the last change is not compared, because removing another link to a file sets that too.
void require_unchanged(const Folder& parent, const Path& path, const SavedEntry* expected) {
  const auto found = inspect_entry(parent.fd(), path.filename());
  const bool is_same = found && expected != nullptr && found->entry.stamp.is_of_same_file(expected->stamp) &&
                       (expected->is_folder() || found->entry.stamp.modified == expected->stamp.modified);
  if (!is_same && (found || expected != nullptr)) fail(Status::no, "it changed just now");
}

// Anything else is replaced by a rename.
bool needs_removal(const Change& change) {
  return change.after && (!change.before || change.before->is_folder() != change.after->is_folder());
}

void remove_entry(const Folder& parent, const Change& change) {
  const SavedEntry& now = change.after.value();
  require_unchanged(parent, change.path, &now);
  check(::unlinkat(parent.fd(), change.path.filename().c_str(), now.is_folder() ? AT_REMOVEDIR : 0),
        "cannot remove it");
}

void set_owner_and_mode(const Folder& parent, const std::string& name, const SavedEntry& entry) {
  const Fd file(
      check(::openat(parent.fd(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), "cannot open it"));
  const auto found = inspect_entry(file.get(), "");
  if (!found || (found->entry.kind != entry.kind && found->entry.kind != SavedEntry::Kind::foreign))
    fail(Status::no, "it changed just now");
  // Only root can give a file away.
  if (found->entry.uid != entry.uid || found->entry.gid != entry.gid)
    std::ignore = ::fchownat(file.get(), "", entry.uid, entry.gid, AT_EMPTY_PATH);
  if (entry.kind != SavedEntry::Kind::link)
    check(::chmod(fd_path(file.get()).c_str(), entry.mode), "cannot set its mode");
}

// A file gets the present time, so that a build tool does not take the agent's outputs for up to date.
void write_draft(BlobStore& store, const Folder& parent, const Path& path, const SavedEntry& entry) {
  int made = 0;
  if (entry.kind == SavedEntry::Kind::link) {
    made = ::symlinkat(store.read(entry.blob).c_str(), parent.fd(), undo_draft);
  } else if (entry.kind == SavedEntry::Kind::fifo) {
    made = ::mkfifoat(parent.fd(), undo_draft, 0600);
  } else if (const Fd file{
                 made = ::openat(parent.fd(), undo_draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)}) {
    store.copy_to(entry.blob, file, path);
  }
  if (made < 0) fail_to_write(path);
  set_owner_and_mode(parent, undo_draft, entry);
}

void create_entry(BlobStore& store, const Folder& parent, const Change& change) {
  const SavedEntry& entry = change.before.value();
  const SavedEntry* present = needs_removal(change) ? nullptr : entry_or_null(change.after);
  const Path name = change.path.filename();
  require_unchanged(parent, change.path, present);
  if (entry.is_folder()) {
    if (present != nullptr) return;
    if (::mkdirat(parent.fd(), name.c_str(), 0700) < 0) fail_to_write(change.path);
    SavedEntry open = entry;
    open.mode |= S_IRWXU;
    return set_owner_and_mode(parent, name, open);
  }
  try {
    parent.remove(undo_draft);
    write_draft(store, parent, change.path, entry);
    if (::renameat(parent.fd(), undo_draft, parent.fd(), name.c_str()) < 0) fail_to_write(change.path);
  } catch (const Error&) {
    parent.remove(undo_draft);
    throw;
  }
}

}  // namespace

Strings restore_files(BlobStore& store, const Paths& work_folders, const std::vector<UndoStep>& steps) {
  OpenFolders folders(work_folders);
  std::map<Path, std::string> failures;
  const auto attempt = [&](const UndoStep& step, const auto& action) {
    if (!step.obstacle.empty() || failures.contains(step.change.path)) return;
    try {
      action(folders.parent_of(step.change.path), step.change);
    } catch (const StorageError&) {
      throw;
    } catch (const Error& error) {
      failures[step.change.path] = error.what();
    }
  };
  // The removals come first, because they make room.
  for (const UndoStep& step : boost::adaptors::reverse(steps)) {
    if (needs_removal(step.change)) attempt(step, remove_entry);
  }
  folders.close_all();
  for (const UndoStep& step : steps) {
    if (step.change.before)
      attempt(step, [&](const Folder& parent, const Change& change) { create_entry(store, parent, change); });
  }
  for (const UndoStep& step : boost::adaptors::reverse(steps)) {
    if (!step.change.before || !step.change.before->is_folder()) continue;
    attempt(step, [](const Folder& parent, const Change& change) {
      set_owner_and_mode(parent, change.path.filename(), change.before.value());
    });
  }
  Strings lines;
  for (const auto& [path, reason] : failures) lines.push_back(text("{} was not restored: {}", path, reason));
  return lines;
}

}  // namespace hive
