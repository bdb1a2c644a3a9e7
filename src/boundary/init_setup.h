#pragma once

#include <functional>

#include "boundary/init_messages.h"
#include "plan/plan.h"
#include "support/terminal.h"

namespace hive {

class ProxyListeners;

// Work that init puts off until a descriptor first becomes readable or is closed.
struct DeferredTask {
  int fd = -1;
  // If this returns false, it is called again when the descriptor is next readable.
  std::function<bool()> run;
};

// What a boundary hands to init once it has been built from the inside.
struct InitSetup {
  const Command& command;
  const Terminal& terminal;
  std::optional<Duration> timeout;
  bool give_terminal = false;
  // Init hands these to the supervisor, for the proxy to accept on.
  std::vector<Fd> listeners;
  // If this is set, init serves the operator's grants with it.
  ProxyListeners* network = nullptr;
  std::optional<StrayWriteSpec> stray_writes;
  std::optional<CaFiles> ca_files;
  // This runs in the agent's process, just before the command replaces it. If it throws, nothing runs.
  std::function<void()> before_exec;
  // This runs in init once the agent's process exists. Init may have threads only from then on.
  std::function<DeferredTask()> after_start;
  // This runs in init once all processes are gone, before the supervisor is told.
  std::function<void()> after_end;
};

// Starts the agent, and returns when nothing is left of it. A boundary calls this as its last step.
using InitMain = void (*)(const Channel& supervisor, InitSetup setup);

// Runs the whole life of a boundary's first process, and reports to the supervisor whatever that throws.
// Returns the exit status for that process.
int report_failure_to(const Channel& supervisor, const std::function<void()>& body);

// The caller must have put the run's temporary folder in place.
void write_inside_files(const Plan& plan);

// Returns the command with the run's own tools first on its PATH, and writes those that depend on that PATH.
Command with_own_tools(Command command, const Path& run_files);

}  // namespace hive
