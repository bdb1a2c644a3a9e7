#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hive {

// These functions ask the kernel about the sockets in the caller's network namespace.

struct UnixListener {
  std::uint32_t inode = 0;
  std::string name;
  dev_t file_device = 0;  // These two identify the file that the socket is bound to, if there is one.
  std::uint32_t file_inode = 0;
};
std::vector<UnixListener> unix_listeners();

// Maps the inode of each TCP socket that listens to its port.
std::map<std::uint32_t, std::uint16_t> all_tcp_listeners();
// This does the same for each UDP socket that has a port.
std::map<std::uint32_t, std::uint16_t> udp_sockets();
// Returns the inodes of the TCP sockets that listen on this port, at any address.
std::vector<std::uint32_t> tcp_listeners(std::uint16_t port);

// Whether the other end of a TCP connection over IPv4 loopback belongs to this user.
bool peer_is_user(int connection, uid_t user);

}  // namespace hive
