#pragma once

#include "boundary/boundary.h"
#include "run/cleanup.h"

namespace hive {

// The hooks of a run on this machine, in the order in which they begin and end.
RunHooks hooks_for(const Plan& plan, Boundary& boundary);

// Adds the hooks that carry the set-up, logins and conversations, as far as the plan has any.
void add_home_hooks(const Plan& plan, RunHooks& hooks);

inline constexpr const char* unchecked_git_warning =
    "look at the workspace's git hooks and config before you run git there";

}  // namespace hive
