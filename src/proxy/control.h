#pragma once

#include <functional>

#include "ipc/channel.h"
#include "plan/proxy_spec.h"

namespace hive {

// This gets the new spec, and a listener for each new host port and then for each new published one. It
// returns the certificates for the launcher.
using SpecReplacer = std::function<std::string(const ProxySpec&, std::vector<Fd> listeners)>;

// Answers one message from the launcher. Returns false once the launcher has closed the channel.
bool serve_control_message(const Channel& launcher, const SpecReplacer& replace);

}  // namespace hive
