#pragma once

#include "api/exchange.h"
#include "checkpoint/records.h"

namespace hive::v1 {

// Returns the checkpoint of the run that the route's {run} stands for, or throws a 404.
Checkpoint named_checkpoint(const Exchange& exchange);

}  // namespace hive::v1
