#pragma once

#include "boundary/common/keeper.h"
#include "boundary/jail/connections.h"

namespace hive {

// Answers the calls that the filter holds back, until no process is left under it. It runs in the keeper,
// which has no capabilities and is outside the agent's Landlock domain, in a thread started at the first
// call.
Standby broker_on_call(Fd listener, const JailSpec& jail, const std::shared_ptr<ProxyListeners>& listeners);

}  // namespace hive
