#pragma once

#include <netinet/in.h>

#include <cstdint>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// A TCP listener or a UDP socket, on 127.0.0.1 unless another IPv4 address is given. Port 0 is any free one.
Fd listen_on(std::uint16_t port, int type = SOCK_STREAM, std::uint32_t host = INADDR_LOOPBACK);
std::uint16_t local_port(int socket);

// To a TCP `sockaddr`. Invalid, with errno set, if that fails. The socket does not block.
Fd connect_within(const std::string& address, Duration limit);

// The same, to 127.0.0.1 or else ::1.
Fd connect_to_loopback(std::uint16_t port, Duration limit);

}  // namespace hive
