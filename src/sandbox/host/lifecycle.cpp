#include "sandbox/host/lifecycle.h"

#include <unistd.h>

#include "net/sockets.h"
#include "sandbox/host/evolution.h"
#include "sandbox/host/expiry.h"
#include "sandbox/host/lease.h"
#include "sandbox/host/setup.h"
#include "sandbox/messages.h"
#include "support/store.h"

namespace hive {
namespace {

// Returns the run folder's lock. The daemon holds that until it exits, so nothing is running by then.
Fd stop_daemon(const SandboxRecord& record) {
  const Channel daemon(connect_to(record.socket()));
  if (daemon.fd() >= 0) daemon.send(SandboxMessageType::stop);
  return lock_folder(record.run_folder());
}

template <typename Act>
void with_stopped(const std::string& name, const Act& act) {
  const Fd changing = lock_folder(stored_sandbox(name).folder);
  const auto record = find_sandbox(name);
  if (!record) return remove_tree(sandboxes_folder() / name);  // Another caller destroyed it first.
  const Fd running = stop_daemon(*record);
  act(*record);
}

void refuse_without_tree(const SandboxRecord& record) {
  if (!provider_for(record.provider)->uses_tree())
    fail(Status::refused, "the {} provider has no snapshots; use jail or container",
         provider_names.name(record.provider));
}

// No name that a caller can give starts with a dot, so this cannot collide with a real sandbox.
Path provisioning_folder(const Sandbox& like) {
  return sandboxes_folder() / text(".init-{}-{}", provider_names.name(like.provider), like.environment);
}

// Makes the environment's shared snapshot. The caller must have locked the provisioning folder.
void provision(const Sandbox& like, const Flags& flags) {
  const Path folder = provisioning_folder(like);
  if (const auto interrupted = find_sandbox(folder.filename())) {
    const Fd running = stop_daemon(*interrupted);
    provider_for(interrupted->provider)->destroy(*interrupted);
    remove_tree(interrupted->tree());
    remove_tree(folder / "sandbox.json");
  }
  SandboxRecord record = like;
  record.name = folder.filename();
  record.folder = folder;
  record.id = random_hex(8);
  record.tenant.clear();
  record.provisions = true;
  Sandbox sandbox = describe_sandbox(record, flags);
  cli_packages(sandbox);
  Lease lease = Lease::start(std::move(sandbox), Lease::Use::command);
  const auto provider = provider_for(like.provider);
  try {
    const Streams progress{-1, into(STDERR_FILENO), into(STDERR_FILENO), true};
    run_setup(lease.sandbox(), [&](const ExecRequest& request) { return lease.run(request, progress); });
    const Fd running = stop_daemon(lease.sandbox());
    provider->stop(lease.sandbox());
    const Snapshots snapshots(lease.sandbox());
    snapshots.save(lease.sandbox(), Snapshots::Save::by_moving);
  } catch (const Error&) {
    const Fd running = stop_daemon(lease.sandbox());
    erase_sandbox(lease.sandbox());
    throw;
  }
  erase_sandbox(lease.sandbox());
}

}  // namespace

void release_sandbox(const std::string& name) {
  with_stopped(name, [](const SandboxRecord& record) {
    forget_expiry(
        record);  // The deadline may have come a moment ago, but a release promises to keep the files.
    provider_for(record.provider)->stop(record);
    save_unsaved_work(record);
  });
}

void save_sandbox(const std::string& name) {
  const SandboxRecord stored = stored_sandbox(name);
  refuse_without_tree(stored);
  if (stored.environment.empty())
    fail(Status::usage, "the sandbox {} has no environment to save to; make one with --environment", name);
  with_stopped(name, [](const SandboxRecord& record) {
    provider_for(record.provider)->stop(record);
    const Snapshots snapshots(record);
    snapshots.save(record, Snapshots::Save::regardless);
    remove_tree(record.unsaved_mark());
    snapshots.make_spare_in_background();
  });
}

void destroy_sandbox(const std::string& name) {
  with_stopped(name, [](const SandboxRecord& record) {
    if (has_unsaved_work(record))
      say(text("{} had work that is not in the snapshot of {}, which only a release saves", record.name,
               record.environment));
    erase_sandbox(record);
  });
}

void erase_sandbox(const SandboxRecord& record) {
  provider_for(record.provider)->destroy(record);
  // The folder is renamed first, so that a kill during the removal leaves no half of a sandbox under its
  // name.
  const Path trash = sandboxes_folder() / (".trash-" + record.id);
  move_path(record.folder, trash);
  remove_tree(trash);
  for (const auto& name : names_in(sandboxes_folder())) {
    if (name.starts_with(".trash-") && !is_locked(sandboxes_folder() / name))
      remove_tree(sandboxes_folder() / name);
  }
  if (Folder::open(trash)) say(text("some files belong to another user, and are left in {}", trash));
}

void initialise_snapshot(const Sandbox& like, const Flags& flags) {
  refuse_without_tree(like);
  const Fd changing = lock_folder(provisioning_folder(like));
  provision(like, flags);
  try {
    Snapshots::base_of(like).make_spare();
  } catch (const Error& error) {
    say(text("there is no spare copy, so the next start will be slower: {}", error.what()));
  }
}

std::optional<Snapshots> give_first_tree(const Sandbox& sandbox) {
  if (!sandbox.environment.empty() && !sandbox.provisions) {
    const Snapshots base = Snapshots::base_of(sandbox);
    for (const Snapshots& snapshots : {Snapshots(sandbox), base}) {
      if (snapshots.give_copy(sandbox)) return snapshots;
    }
    if (needs_setup(sandbox.recipe)) {
      const Path folder = provisioning_folder(sandbox);
      const Fd changing = lock_folder(folder);
      // What one caller was granted must not end up in the snapshot that all start from.
      Sandbox like = sandbox;
      for (const char* grant : {"read", "write", "publish"}) like.flags.erase(grant);
      base.index().current.empty() ? provision(like, {}) : remove_tree(folder);
      if (base.give_copy(sandbox)) return base;
      fail(Status::boundary_failed, "the snapshot of {} was removed meanwhile; try again",
           sandbox.environment);
    }
  }
  give_empty_tree(sandbox);
  return std::nullopt;
}

Sandbox sandbox_of_environment(const std::string& environment, Flags flags) {
  flags["environment"] = {check_name(environment, "an environment")};
  return describe_sandbox(SandboxRecord{environment, sandboxes_folder() / ".none"}, flags);
}

}  // namespace hive
