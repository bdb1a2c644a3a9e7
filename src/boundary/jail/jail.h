#pragma once

#include <memory>

#include "boundary/forked_init.h"

namespace hive {

// Starts the first process of a full jail, which creates its namespaces while the caller makes the plan. That
// is the slowest part of a start. Returns nothing if it cannot start, and jail_boundary() then tries again.
std::optional<ForkedInit> start_jail_early(InitMain run_init);

std::unique_ptr<Boundary> jail_boundary(const Plan& plan, InitMain run_init, std::optional<ForkedInit> early);

}  // namespace hive
