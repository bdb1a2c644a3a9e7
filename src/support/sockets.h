#pragma once

#include <cstdint>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// On 127.0.0.1. Port 0 is any free one.
Fd listen_on_loopback(std::uint16_t port);
std::uint16_t local_port(int socket);

// For a Channel. The path may be of any length.
Fd listen_at(const Path& path);
Fd connect_to(const Path& path);

}  // namespace hive
