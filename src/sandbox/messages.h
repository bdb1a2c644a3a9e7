#pragma once

#include "ipc/channel.h"

namespace hive {

// Between a caller and a sandbox's holder, and between that and the resident. A caller's open channel is its
// lease: while there is one, the sandbox is not idle.
enum class SandboxMessageType {
  // To the holder.
  lease,   // text: the policy's fingerprint and the lifetime flags. value: nonzero for an agent.
  report,  // The answer is a `report`, with JSON.
  renew,   // text: a duration, or none for the same again. The answer is a `report`.
  stop,
  // To the resident, also by way of the holder.
  connect,   // With a stream socket for a new runner.
  listener,  // With a channel. The answer there is a `door`, with a listener.
  // From the holder.
  granted,
  refused,  // It runs under another policy.
  ending,   // text: why. value: the status for a command that is cut short.
  // From the resident.
  ready,    // text: the workspace and the temporary folder inside. No command has run yet, so it is true.
  emptied,  // No other process is left.
  // To the holder, which answers with the same word and the text of `ready`.
  places,
};

inline SandboxMessageType word_of(const Channel::Packet& packet) {
  return static_cast<SandboxMessageType>(packet.kind);
}

}  // namespace hive
