#pragma once

#include <cstdint>

#include "support/fd.h"

namespace hive {

// On 127.0.0.1. Port 0 is any free one.
Fd listen_on_loopback(std::uint16_t port);
std::uint16_t local_port(int socket);

}  // namespace hive
