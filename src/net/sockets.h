#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// Opens a TCP listener or a UDP socket, on 127.0.0.1 unless another IPv4 address is given. Port 0 picks a
// free port.
Fd listen_on(std::uint16_t port, int type = SOCK_STREAM, std::uint32_t host = INADDR_LOOPBACK);
std::uint16_t local_port(int socket);

// Opens a non-blocking TCP connection to the `sockaddr` in `address`. If that fails, the result is invalid
// and errno says why.
Fd connect_within(const std::string& address, Duration timeout);

// Works like connect_within(), trying 127.0.0.1 first and then ::1.
Fd connect_to_loopback(std::uint16_t port, Duration timeout);

// Resets a TCP connection without closing its descriptor, which another thread may be using.
void reset_connection(int socket);

}  // namespace hive
