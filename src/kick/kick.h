#pragma once

#include "kick/order.h"

namespace hive {

// From the clone to the pull request. Once the kick is accepted, its result says how it ended, and
// `exit_code` in there is the status to exit with.
Json run_kick(const Order& order);

}  // namespace hive
