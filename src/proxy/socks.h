#pragma once

#include <functional>

#include "net/url.h"
#include "proxy/stream.h"

namespace hive {

// A SOCKS5 client starts with this byte, which no HTTP request does.
constexpr char socks_version = 5;

// Serves one SOCKS5 CONNECT without authentication, as in RFC 1928. `deadline` applies to the handshake.
// `connect` serves the connection, after it has called `accept`.
using Connector = std::function<void(const Destination&, const std::function<void()>& accept)>;
void serve_socks(Stream& client, Deadline deadline, const Connector& connect);

}  // namespace hive
