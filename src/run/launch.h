#pragma once

#include "run/events.h"

namespace hive {

// Returns a request with the operator's environment and a fresh run id. It also takes the write roots off
// this process's own PATH.
Request new_request(Policy policy);

// Returns the folder that `shim install` puts on the operator's PATH. No agent has it on its own.
Path shim_folder(const UserFolders& folders);

// Creates the workspace and the home of a request whose profile has its own, and gives them to its agent.
void prepare_managed_workspace(const Request& request);

// Decides on the real machine, says the plan's warnings, and carries it out. Throws if the request is
// refused. Every result has been explained on standard error by the time that it is returned.
//
// The caller must have only one thread. From here on, signals such as SIGTERM stay blocked in it.
RunResult launch(const Request& request, const EventSink& observer = {});

// The whole life of `hive-launch container-init`. Returns its exit status.
int run_container_init();

}  // namespace hive
