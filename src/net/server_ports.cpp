#include "net/server_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "net/address_class.h"
#include "support/error.h"

namespace hive {
namespace {

Fd socket_for_mark() {
  return Fd(check(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "create a socket"));
}

// The zero bytes around the name are a part of it, and the first makes it abstract.
sockaddr_un mark_address(Port port) {
  sockaddr_un address{.sun_family = AF_UNIX};
  text("hive-launch/serve/{}", port).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

bool is_marked(Port port) {
  const sockaddr_un address = mark_address(port);
  const Fd socket = socket_for_mark();
  return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
         errno != ECONNREFUSED;
}

// The kernel also knows the addresses that no interface lists, such as the rest of 127.0.0.0/8.
bool is_delivered_here(const Address& address) {
  const std::string place = Endpoint{address}.to_sockaddr();
  const Fd socket(::socket(address.is_v4() ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket) return errno != EAFNOSUPPORT;
  return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(place.data()),
                static_cast<socklen_t>(place.size())) == 0 ||
         errno != EADDRNOTAVAIL;
}

}  // namespace

Fd mark_server_port(Port port) {
  const sockaddr_un address = mark_address(port);
  Fd mark = socket_for_mark();
  const int result = ::bind(mark.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result < 0 && errno == EADDRINUSE)
    fail(Status::usage, "another server has port {} on this machine; choose another port with --listen",
         port);
  check(result, "close port {} to agents", port);
  return mark;
}

bool is_server_endpoint(const Endpoint& endpoint) {
  return is_marked(endpoint.port) && is_delivered_here(unwrapped(endpoint.address));
}

bool is_server_destination(const Destination& destination) {
  const auto address = Address::parse(destination.is_loopback() ? "127.0.0.1" : destination.host);
  return address && is_server_endpoint({*address, destination.port});
}

}  // namespace hive
