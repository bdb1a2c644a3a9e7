#include "net/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "support/error.h"

namespace hive {

Fd listen_on(std::uint16_t port, int type, std::uint32_t host) {
  Fd socket(check(::socket(AF_INET, type | SOCK_CLOEXEC, 0), "create a socket"));
  const int on = 1;
  check(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "set up a socket");
  // Loopback has no congestion, but a system default such as BBR would still slow it down by pacing.
  constexpr std::string_view unpaced = "reno";
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
  const sockaddr_in address{AF_INET, htons(port), {htonl(host)}, {}};
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
        "listen on port {}", port);
  if (type == SOCK_STREAM) check(::listen(socket.get(), SOMAXCONN), "listen on port {}", port);
  return socket;
}

Fd connect_within(const std::string& address, Duration timeout) {
  sockaddr_storage target{};
  address.copy(reinterpret_cast<char*>(&target), sizeof target);
  Fd socket(::socket(target.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return {};
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&target), static_cast<socklen_t>(address.size())) ==
      0)
    return socket;
  if (errno != EINPROGRESS) return {};
  pollfd writable{socket.get(), POLLOUT, 0};
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (::poll(&writable, 1, static_cast<int>(timeout.count())) > 0)
    ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  errno = error;
  return error == 0 ? std::move(socket) : Fd();
}

Fd connect_to_loopback(std::uint16_t port, Duration timeout) {
  const sockaddr_in v4{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const sockaddr_in6 v6{AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0};
  if (Fd socket = connect_within({reinterpret_cast<const char*>(&v4), sizeof v4}, timeout)) return socket;
  return connect_within({reinterpret_cast<const char*>(&v6), sizeof v6}, timeout);
}

std::uint16_t local_port(int socket) {
  sockaddr_in6 address{};  // The port is at the same offset for IPv4 and IPv6.
  socklen_t size = sizeof address;
  check(::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "ask for a socket's port");
  return ntohs(address.sin6_port);
}

// Unlike shutdown(), connecting to AF_UNSPEC drops unsent data, and makes that thread see an error and not a
// normal end.
void reset_connection(int socket) {
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  if (::connect(socket, &nowhere, sizeof nowhere) != 0) ::shutdown(socket, SHUT_RDWR);
}

}  // namespace hive
