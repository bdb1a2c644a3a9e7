#pragma once

#include "plan/plan.h"

namespace hive {

// The part of a plan that a keeper needs, for one that is no copy of the launcher as it is now.
Fd serialize_for_init(const Plan& plan);
Plan parse_plan_for_init(const Fd& file);

}  // namespace hive
