#include "sandbox/host/snapshots.h"

#include <fcntl.h>

#include <ctime>

#include "sandbox/host/daemon_client.h"
#include "support/json.h"
#include "support/store.h"
#include "support/trees.h"

namespace hive {
namespace {

constexpr const char* index_file = "index.json";
// This file records where a tree came from. It lies beside the folders that the sandbox sees, out of its
// reach. It is written after the rest of the tree. Its `line` is shared by the generations that grew from the
// same first one, so a `snapshot init` or a `snapshot rm` ends a line.
constexpr const char* origin_file = "origin.json";

Json origin_of(const Path& tree) {
  return load_record(tree / origin_file).value_or(Json::object());
}

bool is_there(const Path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// The copy appears whole or not at all, even across a power cut.
void copy_whole(const Path& from, const Path& to) {
  const Path draft = to.native() + ".new";
  remove_tree(draft);
  try {
    duplicate_tree(from, draft);
    flush_filesystem(draft);
  } catch (const Error&) {
    remove_tree(draft);
    throw;
  }
  move_path(draft, to);
}

}  // namespace

Path snapshots_folder() {
  return user_folders(current_environment()).state / "snapshots";
}

std::string aside_key(const SandboxRecord& sandbox) {
  return text("{} ({})", sandbox.name, sandbox.id);
}

std::string recipe_digest(const Sandbox& sandbox) {
  return digest(pack({sandbox.recipe.init, pack(sandbox.recipe.clis), sandbox.recipe.image.value_or(""),
                      sandbox.policy.config_file.value_or("")}));
}

std::optional<std::int64_t> time_of_last_copy(const SandboxRecord& sandbox) {
  struct stat info {};
  if (::stat((sandbox.tree() / origin_file).c_str(), &info) < 0 ||
      origin_of(sandbox.tree()).contains("writable_root"))
    return std::nullopt;
  return nanoseconds(info.st_ctim);
}

void note_writable_root(const SandboxRecord& sandbox) {
  Json origin = origin_of(sandbox.tree());
  origin["writable_root"] = true;
  store_record(sandbox.tree() / origin_file, origin);
}

void give_empty_tree(const Sandbox& sandbox) {
  const Path draft = sandbox.tree().native() + ".new";
  remove_tree(draft);
  for (const char* part : {"workspace", "home"}) make_private_folder(draft / part);
  if (!sandbox.environment.empty()) store_record(draft / origin_file, {{"recipe", recipe_digest(sandbox)}});
  move_path(draft, sandbox.tree());
}

Snapshots::Snapshots(const SandboxRecord& record)
    : record_(record),
      folder_(snapshots_folder() / record.environment / provider_names.name(record.provider) /
              (record.tenant.empty() ? "base" : "tenant-" + record.tenant)) {}

Snapshots Snapshots::base_of(SandboxRecord record) {
  record.tenant.clear();
  return Snapshots(record);
}

Snapshots::Index Snapshots::index() const {
  const Json json = load_record(folder_ / index_file).value_or(Json::object());
  return {json.value("current", ""), json.value("previous", ""), json.value("saved_by", ""),
          json.value("set_aside", StringMap{})};
}

void Snapshots::store(const Index& index) const {
  store_record(folder_ / index_file, {{"current", index.current},
                                      {"previous", index.previous},
                                      {"saved_by", index.saved_by},
                                      {"set_aside", index.set_aside}});
}

// The caller must have locked the series. A generation that is being written or read has a lock of its own,
// and is left alone.
void Snapshots::collect_garbage() const {
  const Index kept = index();
  Strings wanted{index_file, kept.current, kept.previous};
  for (const auto& entry : kept.set_aside) wanted.push_back(entry.second);
  for (const auto& name : names_in(folder_)) {
    const Fd lock = name == kept.current ? Fd() : try_lock_folder(folder_ / name);
    if (!lock) continue;
    if (!contains(wanted, name)) provider_for(record_.provider)->drop_system(record_, name);
    remove_tree(contains(wanted, name) ? folder_ / name / "spare" : folder_ / name);
  }
}

bool Snapshots::give_copy(const Sandbox& sandbox) const {
  if (!is_there(folder_)) return false;
  Fd series_lock = lock_folder(folder_);
  const std::string current = index().current;
  if (current.empty()) return false;
  const Path generation = folder_ / current;
  const Fd reading = share_folder(generation);
  series_lock.reset();
  const Json origin = origin_of(generation / "tree");
  if (origin.value("recipe", "") != recipe_digest(sandbox)) {
    say(
        text("{0}'s init, clis, image or config file changed after this snapshot was made; "
             "`hive-launch sandbox snapshot init {0}` makes the shared one anew",
             sandbox.environment));
  }
  if (origin.value("has_system", false) &&
      !provider_for(sandbox.provider)->copy_system(sandbox, current, sandbox.id)) {
    fail(Status::boundary_failed,
         "the snapshot's image is not in this engine; run `hive-launch sandbox snapshot init {}`",
         sandbox.environment);
  }
  if (::rename((generation / "spare/tree").c_str(), sandbox.tree().c_str()) < 0)
    copy_whole(generation / "tree", sandbox.tree());
  ::utimensat(AT_FDCWD, (sandbox.tree() / origin_file).c_str(), nullptr, 0);
  return true;
}

bool Snapshots::supersedes(const SandboxRecord& sandbox) const {
  const Index now = index();
  const Json own = origin_of(sandbox.tree());
  const bool started_empty = !own.contains("generation");
  if (now.current.empty() || now.current == own.value("generation", "") ||
      now.set_aside.contains(aside_key(sandbox)))
    return false;
  // A tree that started empty, or as a tenant's copy of the shared snapshot, holds nobody's work yet.
  if (started_empty || own.value("tenant", record_.tenant) != record_.tenant) return true;
  return own.value("line", "") == origin_of(folder_ / now.current / "tree").value("line", "");
}

void Snapshots::save(const SandboxRecord& sandbox, Save how) const {
  const std::string id = text("{}-{}", std::time(nullptr), random_hex(4));
  const Path tree = folder_ / id / "tree";
  Fd series_lock = lock_folder(folder_);
  collect_garbage();
  Fd writing = lock_folder(folder_ / id);
  const std::string before = index().current;
  const std::string line =
      before.empty() || how == Save::by_moving ? id : origin_of(folder_ / before / "tree").value("line", "");
  series_lock.reset();

  Json origin = origin_of(sandbox.tree());
  const std::string based_on = origin.value("generation", "");
  try {
    how == Save::by_moving ? move_path(sandbox.tree(), tree) : duplicate_tree(sandbox.tree(), tree);
    origin.update({{"generation", id}, {"line", line}, {"tenant", record_.tenant}});
    for (const char* outdated : {"set_aside_as", "writable_root"}) origin.erase(outdated);
    origin["has_system"] = provider_for(sandbox.provider)->copy_system(sandbox, sandbox.id, id);
    flush_filesystem(tree);
    store_record(tree / origin_file, origin);
  } catch (const Error& error) {
    remove_tree(folder_ / id);
    fail(Status::boundary_failed, "the snapshot of {} stays as it was, and {} keeps its files: {}",
         record_.environment, sandbox.name, error.what());
  }

  series_lock = lock_folder(folder_);
  Index now = index();
  const bool is_overtaken = how == Save::unless_overtaken && !now.current.empty() &&
                            now.current != based_on && now.saved_by != sandbox.id;
  if (is_overtaken) {
    now.set_aside[aside_key(sandbox)] = id;
  } else {
    now.previous = std::exchange(now.current, id);
    now.saved_by = sandbox.id;
    now.set_aside.erase(aside_key(sandbox));
  }
  store(now);
  writing.reset();
  if (is_overtaken) origin.update({{"generation", based_on}, {"set_aside_as", id}});
  if (how != Save::by_moving) store_record(sandbox.tree() / origin_file, origin);
  collect_garbage();
  if (!is_overtaken) return say(text("saved the snapshot of {} as {}", record_.environment, id));
  say(
      text("WARNING: conflict: the snapshot of {0} was replaced after {1} started from it, and stays. "
           "{1} keeps its files, and they are set aside as {2}; "
           "`hive-launch sandbox snapshot save {1}` makes them the snapshot",
           record_.environment, sandbox.name, id));
}

void Snapshots::restore(const std::optional<std::string>& generation) const {
  const Fd series_lock = is_there(folder_) ? lock_folder(folder_) : Fd();
  Index now = index();
  const std::string wanted = generation.value_or(now.previous);
  const auto is_it = [&](const auto& entry) { return entry.second == wanted; };
  if (std::erase_if(now.set_aside, is_it) == 0 && (wanted.empty() || wanted != now.previous)) {
    fail(Status::usage, "{} has no {}; `hive-launch sandbox snapshot ls` lists what there is",
         record_.environment, generation ? "earlier or set-aside snapshot " + wanted : "previous snapshot");
  }
  now.previous = std::exchange(now.current, wanted);
  now.saved_by.clear();
  store(now);
  collect_garbage();
  say(text("new sandboxes of {} now start from {}", record_.environment, wanted));
}

void Snapshots::remove() const {
  if (!is_there(folder_)) return;
  const Fd series_lock = lock_folder(folder_);
  store({});
  for (const auto& name : names_in(folder_)) {
    if (name != index_file) lock_folder(folder_ / name);  // This waits for a copy that is being made.
  }
  collect_garbage();
  remove_tree(folder_);
}

void Snapshots::make_spare() const {
  if (!is_there(folder_)) return;
  Fd series_lock = lock_folder(folder_);
  const std::string current = index().current;
  if (current.empty()) return;
  const Path generation = folder_ / current;
  const Fd reading = share_folder(generation);
  make_private_folder(generation / "spare");
  series_lock.reset();
  const Fd making = try_lock_folder(generation / "spare");
  if (making && !is_there(generation / "spare/tree"))
    copy_whole(generation / "tree", generation / "spare/tree");
}

void Snapshots::make_spare_in_background() const {
  const Strings argv{
      installed_launcher(), spare_command, "--", record_.environment, provider_names.name(record_.provider),
      record_.tenant};
  spawn({argv, current_environment()}, {.dies_with_parent = false}).release();
}

}  // namespace hive
