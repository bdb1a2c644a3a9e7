#pragma once

#include "boundary/common/boundary.h"

namespace hive {

// For a CLI whose confinement, if any, is in its own arguments.
std::unique_ptr<Boundary> native_boundary(const Plan& plan);

}  // namespace hive
