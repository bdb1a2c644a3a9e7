#pragma once

#include <memory>

#include "ipc/channel.h"
#include "plan/plan.h"
#include "sandbox/exec_stream.h"
#include "sandbox/host/sandbox.h"
#include "support/process.h"

namespace hive {

// A connection to one exec worker.
struct ExecConnection {
  ExecStream stream;
  Duration start_timeout;          // The worker has this long to send its first frame.
  std::optional<Child> transport;  // The stream may pass through a program, such as kubectl.
  Fd transport_errors;             // This file receives that program's standard error.
};

// What the launcher knows about a running sandbox's boundary. None of it comes from inside.
struct BoundaryFacts {
  Confinement confinement;
  Path workspace;  // Both paths are as they are seen inside.
  Path temp;
};

// A provider is the kind of machine that a named sandbox runs on. All providers run on the host. Names,
// locks, leases and lifetimes are the same for all of them, and are handled elsewhere.
class Provider {
 public:
  Provider() = default;
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  // Returns the warnings that a start would give, or throws if the sandbox could not start here.
  virtual Strings preflight(const Sandbox& sandbox) = 0;
  // Returns the confinement that the sandbox would get if it started now.
  virtual Confinement probe_confinement(const Sandbox& /*sandbox*/) { return Confinement::container; }
  // Adds to a new record the choices that must stay the same from then on.
  virtual void pin_choices(Sandbox& /*sandbox*/) {}
  // Tells whether the sandbox's files are kept in the record's tree, which snapshots need.
  [[nodiscard]] virtual bool uses_tree() const = 0;

  // Only the sandbox daemon calls this, and the three functions after it. It starts the machine, and returns
  // once commands can run. The result is true if the environment's set-up has yet to run there.
  virtual bool start(const Sandbox& sandbox) = 0;
  // Returns the channel to the exec server, or null if this provider has none.
  [[nodiscard]] virtual const Channel* exec_server() const { return nullptr; }
  [[nodiscard]] virtual std::optional<BoundaryFacts> boundary_facts() const { return std::nullopt; }
  // Returns a descriptor that becomes readable when the machine has ended, or -1.
  [[nodiscard]] virtual int watch() const { return -1; }

  // Starts an exec worker. A caller passes its channel to the daemon, and the daemon passes exec_server().
  virtual ExecConnection connect(const Sandbox& sandbox, const Channel* channel) = 0;
  // Tells whether the machine has ended without the daemon noticing.
  virtual bool is_gone(const SandboxRecord& /*record*/) { return false; }

  // Ends all that runs, including what a crash left behind, and keeps the files.
  virtual void stop(const SandboxRecord& record) = 0;
  // Removes what the provider keeps outside the record's folder. The daemon must have ended.
  virtual void destroy(const SandboxRecord& record) = 0;

  // A changed root filesystem is kept under the id of a sandbox or a snapshot. This copies one, and returns
  // false if `from` has none.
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
