#pragma once

#include "boundary/common/boundary.h"

namespace hive {

std::unique_ptr<Boundary> jail_boundary(const Plan& plan);

}  // namespace hive
