#include "support/sockets.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "support/error.h"
#include "support/files.h"

namespace hive {
namespace {

Fd packet_socket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  Fd socket(check(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "create a socket"));
  const auto folder = Folder::open(path.parent_path());
  sockaddr_un address{AF_UNIX, {}};
  (fd_path(folder ? folder->fd() : -1) / path.filename())
      .native()
      .copy(address.sun_path, sizeof address.sun_path - 1);
  check(attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "open the socket {}", path);
  return socket;
}

}  // namespace

Fd listen_at(const Path& path) {
  Fd socket = packet_socket(path, ::bind);
  check(::listen(socket.get(), 1), "listen at {}", path);
  return socket;
}

Fd connect_to(const Path& path) {
  return packet_socket(path, ::connect);
}

Fd listen_on_loopback(std::uint16_t port) {
  Fd socket(check(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create a socket"));
  const int on = 1;
  check(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "set up a socket");
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "listen on port {}", port);
  check(::listen(socket.get(), SOMAXCONN), "listen on port {}", port);
  return socket;
}

std::uint16_t local_port(int socket) {
  sockaddr_in6 address{};  // The port lies at the same place in both families.
  socklen_t size = sizeof address;
  check(::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "ask for a socket's port");
  return ntohs(address.sin6_port);
}

}  // namespace hive
