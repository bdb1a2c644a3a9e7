#pragma once

#include <memory>

#include "boundary/boundary.h"

namespace hive {

// This builds nothing. It is for a CLI whose confinement, if it has any, is in its own arguments.
std::unique_ptr<Boundary> native_boundary(const Plan& plan, InitMain run_init);

}  // namespace hive
