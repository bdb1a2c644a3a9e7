#pragma once

#include "plan/plan.h"

namespace hive {

// Puts the plan's set-up into the backend's home, and names each file that it leaves out. A file that is
// already there costs two stat calls.
void copy_setup(const Plan& plan, Machine& machine);

// Names the copies that the agent has changed, because the operator's own files have not.
void name_changed_setup(const Plan& plan);

// Remembers the folders that this run's agent may write, so that no later launch trusts a link in them.
void record_write_roots(const Plan& plan);

}  // namespace hive
