#include "sandbox/host/evolution.h"

#include "sandbox/host/snapshots.h"
#include "support/trees.h"

namespace hive {
namespace {

// The mark holds this if a container's root filesystem is writable. We cannot search that for changes, so
// such a sandbox always counts as changed.
constexpr std::string_view has_writable_root = "root";

// This compares ctime, because a command can set mtime to anything but cannot set ctime.
bool has_changed(const Folder& folder, const timespec& since, int depth) {
  const auto is_changed = [&](const Folder::Entry& entry) {
    const auto info = folder.status(entry.name);
    if (!info ||
        std::pair(info->st_ctim.tv_sec, info->st_ctim.tv_nsec) >= std::pair(since.tv_sec, since.tv_nsec))
      return true;
    const auto inner = entry.is_folder ? folder.child(entry.name) : std::nullopt;
    return inner && (depth == max_tree_depth || has_changed(*inner, since, depth + 1));
  };
  return std::ranges::any_of(folder.entries(), is_changed);
}

bool is_still_evolving(const SandboxRecord& record) {
  try {
    return describe_sandbox(record, {}).evolving;
  } catch (const Error&) {
    return record.evolving;  // A config that no longer loads must not keep the work from being saved.
  }
}

}  // namespace

void mark_unsaved(const Sandbox& sandbox) {
  const bool is_writable =
      sandbox.provider == ProviderKind::container && !sandbox.policy.security.read_only_root;
  if (is_writable || !read_file(sandbox.unsaved_mark()))
    write_file(sandbox.unsaved_mark(), is_writable ? has_writable_root : "");
}

bool has_unsaved_work(const SandboxRecord& record) {
  struct stat mark {};
  const auto tree = Folder::open(record.tree());
  if (!record.evolving || !tree || ::stat(record.unsaved_mark().c_str(), &mark) < 0) return false;
  return mark.st_size > 0 || has_changed(*tree, mark.st_mtim, 0);
}

void save_unsaved_work(const SandboxRecord& record) {
  if (has_unsaved_work(record) && is_still_evolving(record)) {
    const Snapshots snapshots(record);
    snapshots.save(record, Snapshots::Save::unless_overtaken);
    snapshots.make_spare_in_background();
  }
  remove_tree(record.unsaved_mark());
}

}  // namespace hive
