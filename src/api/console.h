#pragma once

#include "api/route.h"

namespace hive {

// The console's own files need no token, since they hold nothing about this machine.
std::vector<Route> console_routes();

}  // namespace hive
