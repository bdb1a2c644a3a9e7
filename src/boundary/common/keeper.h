#pragma once

#include <functional>

#include "boundary/common/protocol.h"
#include "support/process.h"
#include "support/terminal.h"

namespace hive {

// Work that is put off until a descriptor is first readable, or closed.
struct Standby {
  int fd = -1;
  std::function<bool()> wake;  // False to be woken again.
};

struct KeeperJob {
  const Command& command;
  std::optional<Duration> timeout;
  bool give_terminal = false;
  std::vector<Fd> listeners;  // Handed to the supervisor.
  // Runs in the agent's process, before the command replaces it.
  std::function<void()> before_exec;
  // Runs in the keeper once the agent's process exists.
  std::function<Standby()> after_start;
  // Runs once all processes are gone, before the supervisor hears of it.
  std::function<void()> after_end;
};

// The agent's parent: pid 1 of its namespace, or else a subreaper. It reaps, enforces the time limit, and
// leaves no process behind, whether the agent ends or the supervisor does. Returns the agent's status.
int keep(const Channel& supervisor, const Terminal& terminal, KeeperJob job);

// Runs a keeper's set-up and keep(). What it throws goes to the supervisor.
int run_keeper(const Channel& supervisor, const std::function<int(const Channel&)>& body);

}  // namespace hive
