#pragma once

#include "ipc/channel.h"

namespace hive {

// The messages between the supervisor, which is outside a boundary, and init, which is inside it. Closing
// the channel ends the run.
enum class InitMessageType {
  // The supervisor sends these.
  plan,    // It carries the plan's file, and for a container then the three standard descriptors. The value
           // is nonzero if the agent gets the terminal.
  start,   // All is prepared outside, so the agent may start. It carries the run's CA, if there is one.
  signal,  // Init passes the signal in the value on to the agent.
  resume,  // Init continues the agent. If the value is nonzero, it gives it the terminal first.

  // Init sends these.
  terminal,       // It carries the master of the agent's own terminal.
  grants,         // It carries the channel on which init takes the messages of GrantMessageType.
  port_refused,   // The agent could not connect to the loopback port in the value.
  port_opened,    // The agent listens on the port in the value.
  ready,          // The boundary stands. It carries the proxy's listeners, if there are any.
  notice,         // The text is a line for the operator.
  stopped,        // The signal in the value has stopped the agent.
  timed_out,      // The time is up, and the agent is being ended.
  out_of_memory,  // The kernel has killed a process inside for the memory limit.
  out_of_pids,    // The kernel has refused a process or thread for the limit on those.
  near_pids,  // The run has had more processes and threads in all than the value, which is its limit at one
              // time.

  // Init sends one of these last, when nothing is left running.
  failed,     // The text names the step that failed, and the value is the exit status for that.
  exited,     // The value is the agent's exit code.
  signalled,  // The value is the signal that killed the agent.
};

}  // namespace hive
