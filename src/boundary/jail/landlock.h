#pragma once

#include "plan/plan.h"

namespace hive {

// Builds the jail's rules for its ABI. The result is invalid if the jail goes without Landlock. In the full
// tier, the caller must have entered the new root.
Fd build_ruleset(const JailSpec& jail);
// Confines the calling thread, which must have no-new-privileges set.
void enforce_ruleset(const Fd& ruleset);

}  // namespace hive
