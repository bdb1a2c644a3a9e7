#pragma once

#include "boundary/common/warden.h"
#include "plan/plan.h"

namespace hive {

// Creates the plan's lasting folders and files.
void prepare(const Plan& plan);

// For the keeper, once the run's temporary folder is in place.
void write_inside_files(const Plan& plan);

std::unique_ptr<Duty> remove_afterwards(const Path& folder);

}  // namespace hive
