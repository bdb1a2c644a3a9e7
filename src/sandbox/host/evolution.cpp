#include "sandbox/host/evolution.h"

#include <unistd.h>

#include "sandbox/host/snapshots.h"
#include "support/store.h"
#include "support/trees.h"

namespace hive {
namespace {

// The mark holds this if a container's root filesystem is writable. We cannot search that for changes, so
// such a sandbox always counts as changed.
constexpr std::string_view has_writable_root = "root";

// This compares ctime, because a command can set mtime to anything but cannot set ctime.
bool has_changed(const Folder& folder, std::int64_t since, int depth) {
  const auto is_changed = [&](const Folder::Entry& entry) {
    if (depth == 0 && !entry.is_folder) return false;  // Only our own records lie at the top.
    const auto info = folder.status(entry.name);
    if (!info || nanoseconds(info->st_ctim) >= since) return true;
    const auto inner = entry.is_folder ? folder.child(entry.name) : std::nullopt;
    return inner && (depth == max_tree_depth || has_changed(*inner, since, depth + 1));
  };
  return std::ranges::any_of(folder.entries(), is_changed);
}

// The unsaved mark does not cover what was done while the sandbox was stopped, or its snapshot was fixed.
bool has_own_work(const SandboxRecord& record) {
  const auto copied = time_of_last_copy(record);
  return !copied || has_unsaved_work(record) || has_changed(Folder::at(record.tree()), *copied + 1, 0);
}

// The old files are kept until the new ones are whole. A kill in between leaves no tree, and the next start
// then copies the current snapshot, as for a new sandbox.
void take_current_snapshot(const Sandbox& sandbox, const Snapshots& snapshots) {
  const auto provider = provider_for(sandbox.provider);
  const std::string old_id = sandbox.id + "-old";
  const bool had_system = provider->copy_system(sandbox, sandbox.id, old_id);
  const Path trash = sandboxes_folder() / (".trash-" + random_hex(8));
  const Fd in_use = lock_folder(trash);
  remove_tree(sandbox.unsaved_mark());
  move_path(sandbox.tree(), trash / "tree");
  if (had_system) provider->drop_system(sandbox, sandbox.id);
  try {
    if (!snapshots.give_copy(sandbox)) fail(Status::boundary_failed, "it was removed meanwhile");
    say(text("{} starts from the newer snapshot of {}", sandbox.name, sandbox.environment));
  } catch (const Error& error) {
    move_path(trash / "tree", sandbox.tree());
    if (!provider->copy_system(sandbox, old_id, sandbox.id)) provider->drop_system(sandbox, sandbox.id);
    say(text("WARNING: {} keeps its earlier files, because the snapshot of {} cannot be copied: {}",
             sandbox.name, sandbox.environment, error.what()));
  }
  if (had_system) provider->drop_system(sandbox, old_id);
  remove_tree(trash);
  snapshots.make_spare_in_background();
}

// Files are stamped by a clock that ticks every few milliseconds. A tree that was made in the same tick as
// the unsaved mark would seem to have changed since.
void await_next_file_time() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  for (const Deadline last = deadline_after(Duration(50));
       file_clock_now() <= now.count() && !has_passed(last);)
    ::usleep(1000);
}

bool is_still_evolving(const SandboxRecord& record) {
  try {
    return describe_sandbox(record, {}).evolving;
  } catch (const Error&) {
    return record.evolving;  // A config that no longer loads must not keep the work from being saved.
  }
}

}  // namespace

void prepare_evolution(const Sandbox& sandbox) {
  if (sandbox.environment.empty() || !Folder::open(sandbox.tree())) return;
  const Snapshots snapshots(sandbox);
  if (sandbox.evolving && snapshots.supersedes(sandbox) && !has_own_work(sandbox))
    take_current_snapshot(sandbox, snapshots);
  const bool is_writable =
      sandbox.provider == ProviderKind::container && !sandbox.policy.security.read_only_root;
  if (is_writable) note_writable_root(sandbox);
  if (!sandbox.evolving || (!is_writable && read_file(sandbox.unsaved_mark()))) return;
  await_next_file_time();
  write_file(sandbox.unsaved_mark(), is_writable ? has_writable_root : "");
}

bool has_unsaved_work(const SandboxRecord& record) {
  struct stat mark {};
  const auto tree = Folder::open(record.tree());
  if (!record.evolving || !tree || ::stat(record.unsaved_mark().c_str(), &mark) < 0) return false;
  return mark.st_size > 0 || has_changed(*tree, nanoseconds(mark.st_mtim), 0);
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
