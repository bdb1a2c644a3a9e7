#pragma once

#include <chrono>

#include "support/channel.h"

namespace hive {

// Between the supervisor, outside a boundary, and the keeper, inside it. Closing the channel ends the run.
enum class Message {
  // To the keeper.
  start,   // All is prepared outside.
  signal,  // value: pass this signal to the agent.
  resume,  // value: nonzero to give the agent the terminal first.
  // To the supervisor.
  stopped,    // value: the signal.
  timed_out,  //
  notice,     // text: a line for the operator.
  exited,     // value: the status. Nothing is left running.
};

inline Message kind_of(const Channel::Packet& packet) {
  return static_cast<Message>(packet.kind);
}

// False if the supervisor gave up.
inline bool await_start(const Channel& supervisor) {
  const auto packet = supervisor.receive();
  return packet && kind_of(*packet) == Message::start;
}

// Between SIGTERM and SIGKILL, when the time is up.
constexpr std::chrono::seconds kill_grace{2};

}  // namespace hive
