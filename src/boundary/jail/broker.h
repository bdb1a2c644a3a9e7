#pragma once

#include "boundary/jail/connections.h"

namespace hive {

// Answers the calls that the filter holds back, until no process is left under it. It runs in the keeper,
// which has no capabilities and is outside the agent's Landlock domain.
void run_broker(Fd listener, const JailSpec& jail, Doorway& doorway);

}  // namespace hive
