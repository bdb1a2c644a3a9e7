#pragma once

#include <memory>

#include "ipc/channel.h"
#include "sandbox/host/sandbox.h"
#include "sandbox/wire.h"
#include "support/process.h"

namespace hive {

// The way to one runner.
struct Line {
  Wire wire;
  Duration timeout;              // For the runner's first word.
  std::optional<Child> carrier;  // A program that the wire passes through.
  Fd complaints;                 // A file with that program's errors.
};

// Where a named sandbox runs. Names, locks, leases and lifetimes are the same for all, and not its business.
class Provider {
 public:
  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  // Throws if the sandbox could not start here. Gives warnings.
  virtual Strings preflight(const Sandbox& sandbox) = 0;
  // Adds to a new record what must stay the same from then on.
  virtual void settle(Sandbox& /*sandbox*/) {}
  // Whether its files are the record's tree, which snapshots need.
  [[nodiscard]] virtual bool uses_tree() const = 0;

  // In the holder. Creates or reattaches, and returns once commands can run. True if it has never been set
  // up.
  virtual bool start(const Sandbox& sandbox) = 0;
  // In the holder, after start(). Null if there is no resident.
  [[nodiscard]] virtual const Channel* exec_server() const { return nullptr; }
  // What the resident said when it was `ready`.
  [[nodiscard]] virtual std::string places() const { return {}; }
  // Readable once what start() started has ended.
  [[nodiscard]] virtual int watch() const { return -1; }

  // `way` is the channel to the holder, or from there to the resident.
  virtual Line connect(const Sandbox& sandbox, const Channel* way) = 0;
  // Whether it has ended without the holder seeing it.
  virtual bool is_gone(const SandboxRecord& /*record*/) { return false; }

  // Ends what runs, also what a crash left, and keeps the files.
  virtual void stop(const SandboxRecord& record) = 0;
  // Once no holder runs. Removes what it keeps outside the record's folder.
  virtual void destroy(const SandboxRecord& record) = 0;

  // A changed root filesystem, kept under a sandbox's or a snapshot's id. False if `from` has none.
  virtual bool copy_system(const SandboxRecord& /*record*/, const std::string& /*from*/,
                           const std::string& /*to*/) {
    return false;
  }
  virtual void drop_system(const SandboxRecord& /*record*/, const std::string& /*id*/) {}
};

std::unique_ptr<Provider> provider_for(ProviderKind kind);

std::unique_ptr<Provider> jail_provider();
std::unique_ptr<Provider> container_provider();
std::unique_ptr<Provider> kubernetes_provider();

}  // namespace hive
