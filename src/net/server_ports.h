#pragma once

#include "net/url.h"
#include "support/fd.h"

// A running `hive-launch serve` marks its port with an abstract Unix socket. Like the port, that belongs to
// the network namespace and ends with its process, so every user's proxy finds it and no mark is ever stale.
namespace hive {

// The mark lasts until the descriptor is closed. Throws if the port is marked already.
[[nodiscard]] Fd mark_server_port(Port port);

// Whether the address is one of this machine's, and a server has marked the port.
bool is_server_endpoint(const Endpoint& endpoint);
// This looks up no name, so it knows only addresses and `localhost`.
bool is_server_destination(const Destination& destination);

// Unlike every other denial, this one names no flag that lifts it.
inline constexpr const char* server_port_denial =
    "`hive-launch serve` listens on that port, and no rule lets an agent reach it";

}  // namespace hive
