#include "support/sockets.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "support/error.h"

namespace hive {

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
