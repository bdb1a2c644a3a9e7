#pragma once

#include "boundary/common/boundary.h"

namespace hive {

// A full jail's keeper, which builds what needs no plan while the plan is being made. None if it cannot
// start.
std::optional<ForkedKeeper> start_jail_early();

std::unique_ptr<Boundary> jail_boundary(const Plan& plan, std::optional<ForkedKeeper> early);

}  // namespace hive
