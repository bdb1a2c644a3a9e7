#pragma once

#include "proxy/dialer.h"
#include "proxy/stream.h"

namespace hive {

// A SOCKS5 client starts with this byte, which no HTTP request does.
constexpr char socks_version = 5;

// Serves one SOCKS5 CONNECT without authentication, as in RFC 1928. `deadline` applies to the handshake.
void serve_socks(Stream& client, const Dialer& dialer, Deadline deadline);

}  // namespace hive
