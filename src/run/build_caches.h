#pragma once

#include "plan/plan.h"
#include "run/cleanup.h"

namespace hive {

// If the run has a build cache for its workspace, this adds a hook that records whose cache that is, and
// removes the caches of workspaces that no longer exist.
void add_build_cache_hook(const Plan& plan, RunHooks& hooks);

}  // namespace hive
