#pragma once

#include "ipc/channel.h"

namespace hive {

// The messages between a caller and a sandbox daemon, and between that daemon and its exec server. A daemon
// can outlive an upgrade of this program, so these numbers and their contents must never change.
enum class SandboxMessageType {
  // A caller sends these to the daemon.
  // The text holds the policy's fingerprint and the lifetime flags, and the value is nonzero for an agent.
  // The lease lasts until the caller closes its channel.
  lease = 0,
  report = 1,  // The answer is a `report` whose text is JSON and whose value is described below.
  renew = 2,   // The text is a duration, or empty to repeat the last one. The answer is a `report`.
  stop = 3,    // This carries nothing. Saving the sandbox afterwards is up to the caller.
  paths = 11,  // The answer is a `paths` whose text holds the workspace and the temporary folder inside.

  // The daemon passes these on to the exec server. Each carries exactly one descriptor.
  connect = 4,   // The descriptor is a stream socket for a new exec worker.
  listener = 5,  // The descriptor is a channel, on which a `listener` with a listening socket comes back.

  // The daemon sends these to a caller.
  granted = 6,
  refused = 7,   // The sandbox runs under another policy.
  ending = 8,    // The text says why, and the value is the status for a command that is cut short.
  invalid = 12,  // The text says what was wrong with the caller's message. The channel is then closed.

  // The exec server sends these to the daemon.
  ready = 9,
  emptied = 10,  // No other process is left in the sandbox.
};

// This is the value of a `report`. Raise it when callers must not go on using the daemons of earlier
// versions. A daemon gives 0 if its program has been replaced since it started, and so does the first
// release's.
inline constexpr int sandbox_daemon_version = 1;

inline SandboxMessageType sandbox_message_type(const Channel::Packet& packet) {
  return static_cast<SandboxMessageType>(packet.kind);
}

}  // namespace hive
