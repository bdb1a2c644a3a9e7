#pragma once

#include <memory>

#include "boundary/common/warden.h"
#include "plan/plan.h"

namespace hive {

// Sets aside whatever the agent leaves that the operator's own git would run, and names it.
std::unique_ptr<Duty> guard_repositories(const ProtectedRepositories& repositories);

}  // namespace hive
