#pragma once

#include "boundary/common/boundary.h"
#include "run/events.h"

namespace hive {

// With the operator's environment and a fresh run id. Takes the write roots off this process's own PATH.
Request new_request(Policy policy);

// Creates the workspace and the home of a request with an OwnPlace, and gives them to its agent.
void prepare_managed_workspace(const Request& request);

std::optional<ForkedKeeper> start_early(Mode mode);

// Decides on the real machine, says the plan's warnings, and carries it out. Throws if the request is
// refused. Every result has been explained on standard error by the time that it is returned.
RunResult launch(const Request& request, const EventSink& observer = {});
RunResult launch(const Request& request, const EventSink& observer, std::optional<ForkedKeeper> early);

}  // namespace hive
