#include "boundary/jail/datagrams.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

#include "net/host_rule.h"
#include "net/socket_table.h"

namespace hive {
namespace {

constexpr size_t max_datagram_size = 65535;
// Their queues count against init's memory and not the agent's.
constexpr size_t max_udp_sockets = 256;

std::uint32_t inode_of_socket(const Fd& socket) {
  struct stat info {};
  return ::fstat(socket.get(), &info) == 0 ? static_cast<std::uint32_t>(info.st_ino) : 0;
}

std::optional<int> socket_option(const Fd& socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, name, &value, &size) == 0 ? std::optional(value)
                                                                          : std::nullopt;
}

void set_socket_option(const Fd& socket, int name, int value) {
  ::setsockopt(socket.get(), SOL_SOCKET, name, &value, sizeof value);
}

int call_with(int (*function)(int, const sockaddr*, socklen_t), const Fd& socket,
              const std::string& address) {
  return function(socket.get(), reinterpret_cast<const sockaddr*>(address.data()),
                  static_cast<socklen_t>(address.size()));
}

std::string local_address(const Fd& socket) {
  std::string address(sizeof(sockaddr_in6), '\0');
  auto size = static_cast<socklen_t>(address.size());
  ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(address.data()), &size);
  address.resize(size);
  return address;
}

// A socket of ours sends from the same port, so that an answer finds the agent's.
long send_in_place_of(const Fd& socket, std::string_view data, const std::string& receiver) {
  call_with(::bind, socket, local_address(socket));  // This gives it a port if it has none.
  const Fd twin(::socket(socket_option(socket, SO_DOMAIN).value_or(AF_INET), SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int is_shared = socket_option(socket, SO_REUSEADDR).value_or(0);
  set_socket_option(socket, SO_REUSEADDR, 1);
  set_socket_option(twin, SO_REUSEADDR, 1);
  const int bound = call_with(::bind, twin, local_address(socket));
  set_socket_option(socket, SO_REUSEADDR, is_shared);
  // Once it is connected elsewhere, it cannot take a datagram that the agent's socket sends to itself.
  std::string elsewhere = receiver;
  const in_port_t discard_port = htons(9);
  std::memcpy(&elsewhere[offsetof(sockaddr_in, sin_port)], &discard_port, sizeof discard_port);
  if (bound < 0 || call_with(::connect, twin, elsewhere) < 0) return -1;
  return ::sendto(twin.get(), data.data(), data.size(), MSG_DONTWAIT,
                  reinterpret_cast<const sockaddr*>(receiver.data()),
                  static_cast<socklen_t>(receiver.size()));
}

}  // namespace

void DatagramBroker::socket(const BrokeredCall& call) {
  if (call.number(2) != 0 && call.number(2) != IPPROTO_UDP) return call.refuse(EACCES);
  const Fd made(::socket(call.number(0), call.number(1) | SOCK_CLOEXEC, 0));
  if (!made) return call.refuse(errno);
  // The kernel reports ENOTCONN, and shuts the socket all the same. Nothing can open it again.
  if (::shutdown(made.get(), SHUT_WR) < 0 && errno != ENOTCONN) return call.refuse(EACCES);
  constexpr std::string_view loopback = "lo";
  if (::setsockopt(made.get(), SOL_SOCKET, SO_BINDTODEVICE, loopback.data(), loopback.size()) < 0)
    return call.refuse(EACCES);
  if (own_sockets_.size() >= max_udp_sockets)
    std::erase_if(own_sockets_,
                  [bound = udp_sockets()](std::uint32_t inode) { return !bound.contains(inode); });
  if (own_sockets_.size() >= max_udp_sockets) return call.refuse(ENOBUFS);
  own_sockets_.insert(inode_of_socket(made));
  call.answer(call.install_descriptor(made, (call.number(1) & SOCK_CLOEXEC) != 0));
}

void DatagramBroker::send_to(const BrokeredCall& call) const {
  const Fd socket = own_sockets_.empty() ? Fd() : call.copy_descriptor(call.number(0));
  // Letting a call through is safe whatever the descriptor is by then, because no UDP socket of the agent's
  // can send.
  if (!socket || socket_option(socket, SO_PROTOCOL) != IPPROTO_UDP ||
      socket_option(socket, SO_DOMAIN) == AF_NETLINK)
    return call.let_through();
  if (call.argument(2) > max_datagram_size) return call.refuse(EMSGSIZE);
  const std::string receiver =
      call.bytes(4, std::min<size_t>(static_cast<socklen_t>(call.number(5)), sizeof(sockaddr_in6)));
  const auto endpoint = Endpoint::from_sockaddr(receiver);
  if (!endpoint || !(endpoint->address.is_loopback() || endpoint->address.is_unspecified()))
    return call.refuse(ENETUNREACH);
  const std::string data = call.bytes(1, call.argument(2));
  if (data.size() != call.argument(2)) return call.refuse(EFAULT);
  bool is_heard = false;
  for (const auto& [inode, port] : udp_sockets()) {
    if (port != endpoint->port) continue;
    if (!own_sockets_.contains(inode)) return call.refuse(EACCES);
    is_heard = true;
  }
  // A datagram for a closed port is lost without an error.
  call.answer(is_heard ? send_in_place_of(socket, data, receiver) : std::ssize(data));
}

void DatagramBroker::socket_pair(const BrokeredCall& call) {
  std::array<int, 2> ends{-1, -1};
  const auto tell_ends = [&] {
    return call.put_bytes(3, {reinterpret_cast<const char*>(ends.data()), sizeof ends});
  };
  // A descriptor that has been installed cannot be taken back.
  if (!tell_ends()) return call.refuse(EFAULT);
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (call.number(1) & SOCK_NONBLOCK), 0,
                   ends.data()) < 0)
    return call.refuse(errno);
  const std::array ours{Fd(ends[0]), Fd(ends[1])};
  for (size_t index = 0; index < ends.size(); ++index) {
    ends.at(index) = call.install_descriptor(ours.at(index), (call.number(1) & SOCK_CLOEXEC) != 0);
    if (ends.at(index) < 0) return call.refuse(errno);
  }
  tell_ends() ? call.answer(0) : call.refuse(EFAULT);
}

}  // namespace hive
