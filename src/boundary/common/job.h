#pragma once

#include "plan/plan.h"

namespace hive {

// The part of a plan that a keeper needs, for one that is no copy of the launcher as it is now.
Fd job_file(const Plan& plan);
Plan read_job(const Fd& file);

}  // namespace hive
