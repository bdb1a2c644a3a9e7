#pragma once

#include <chrono>

#include "ipc/channel.h"
#include "support/process_tree.h"

namespace hive {

// Between the supervisor, outside a boundary, and the keeper, inside it. Closing the channel ends the run.
enum class Message {
  // To the keeper.
  job,     // A container's standard descriptors, and the job's file. value: nonzero if a terminal is due.
  start,   // All is prepared outside. value: nonzero if a Leash is needed, with its channel.
  signal,  // value: pass this signal to the agent.
  resume,  // value: nonzero to give the agent the terminal first.
  // To the supervisor.
  terminal,   // The master of the agent's own terminal.
  failed,     // text: the set-up step.
  ready,      // The boundary stands. With its doors, if it has any.
  stopped,    // value: the signal.
  timed_out,  // The agent is being ended.
  notice,     // text: a line for the operator.
  exited,     // value: the status. Nothing is left running.
};

inline Message kind_of(const Channel::Packet& packet) {
  return static_cast<Message>(packet.kind);
}

}  // namespace hive
