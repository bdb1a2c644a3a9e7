#pragma once

#include "ipc/channel.h"
#include "proxy/live_rules.h"

namespace hive {

// Receives one message from the launcher and answers it, as ipc/proxy_messages.h describes. Returns false if
// the launcher has closed the channel or it is not a socket, which both mean that the proxy should end.
bool serve_control_message(const Channel& launcher, LiveRules& rules);

}  // namespace hive
