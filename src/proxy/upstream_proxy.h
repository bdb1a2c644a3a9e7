#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/url.h"
#include "proxy/stream.h"
#include "support/environment.h"

// The operator's own proxy, which HTTP_PROXY and the related variables name.
namespace hive {

// What a connection will carry, which decides the variable that applies and whether a tunnel is needed.
enum class Payload {
  http,          // The operator's proxy gets each request with its whole URL.
  http_upgrade,  // This needs a tunnel, or the operator's proxy might serve what follows without our judging
                 // it.
  opaque,        // This is TLS, or whatever the agent sends through a tunnel of its own.
};

// Returns nothing if the destination is to be reached directly. Throws a Rejection if the URL is unusable.
std::optional<Url> upstream_proxy_for(const Environment& env, const Destination& destination,
                                      Payload payload);

// Whether a NO_PROXY list covers the destination.
bool bypasses_proxy(std::string_view list, const Destination& destination);

// Asks the operator's proxy for a tunnel. `credential` may be empty.
void open_tunnel(Stream& proxy, const Destination& destination, const std::string& credential,
                 Deadline deadline);

}  // namespace hive
