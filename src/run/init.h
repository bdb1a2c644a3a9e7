#pragma once

#include "boundary/init_setup.h"

namespace hive {

// Init is the agent's parent. It is pid 1 of its namespace, or else a subreaper. It reaps, enforces the time
// limit, and leaves no process behind, whether it is the agent or the supervisor that ends first.
void run_init(const Channel& supervisor, InitSetup setup);

}  // namespace hive
