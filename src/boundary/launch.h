#pragma once

#include "boundary/common/boundary.h"
#include "plan/plan.h"

namespace hive {

// With the operator's environment and a fresh run id. Takes the write roots off this process's own PATH.
Request new_request(Policy policy);

// Creates the workspace and the home of a request with an OwnPlace, and gives them to its agent.
void prepare_own_place(const Request& request);

// Decides on the real machine, says the plan's warnings, carries it out, and gives the exit status.
int launch(const Request& request);

// For a caller that knows the mode before it has the request: begins what can be built without a plan.
std::optional<ForkedKeeper> start_early(Mode mode);
int launch(const Request& request, std::optional<ForkedKeeper> early);

}  // namespace hive
