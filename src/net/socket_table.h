#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hive {

// The kernel's list of this network namespace's sockets.

struct UnixListener {
  std::uint32_t inode = 0;
  std::string name;
  dev_t file_device = 0;  // Of the file that it is bound to, if any.
  std::uint32_t file_inode = 0;
};
std::vector<UnixListener> unix_listeners();

// The inodes of the TCP sockets that listen on this port, at any address.
std::vector<std::uint32_t> tcp_listeners(std::uint16_t port);

// Whether the other end of a TCP connection over IPv4 loopback is this user's.
bool peer_is_user(int connection, uid_t user);

}  // namespace hive
