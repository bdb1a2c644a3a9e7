#pragma once

#include "api/route.h"

namespace hive {

const std::vector<Route>& all_routes();

}  // namespace hive
