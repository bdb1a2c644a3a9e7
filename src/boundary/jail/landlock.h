#pragma once

#include "plan/plan.h"

namespace hive {

// The jail's rules at its ABI. None if the jail has no Landlock.
Fd build_ruleset(const JailSpec& jail);
void enforce_ruleset(const Fd& ruleset);

}  // namespace hive
