#pragma once

#include "sandbox/host/lease.h"
#include "support/json.h"

// A command that a client starts must outlive that client's connection, and the server too. So it belongs to
// a relay: a process on the host that holds its exec session, and listens in the sandbox's run folder.
//
// A relay and its callers exchange the frames of an ExecStream. The relay begins with `started`, which holds
// the description and the `pid`, or else with `err`. It answers `input`, `signal` and `resize` with `taken`.
namespace hive {

struct RelayedCommand {
  ExecRequest request;
  Json description = Json::object();
  std::string title;  // The history has this, unless it is empty.
  // A relay with a name keeps its output until a caller sends `request`. The others are named by their pid,
  // and drop what no follower is there for.
  std::string name;
};

// A follower is sent the output, and at the end `timed_out`, or `exited` with the status. That is negative,
// and the number of a signal, if a signal that a caller sent has ended the command.
enum class RelayRole { follower, controller };

Path relays_folder(const SandboxRecord& record);

// Runs the relay until the command has ended. `first` is the stream socket of its first follower.
int run_relay(const Lease& lease, const RelayedCommand& command, Fd first);

}  // namespace hive
