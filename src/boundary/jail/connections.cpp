#include "boundary/jail/connections.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

#include <cstring>
#include <thread>

#include "net/socket_table.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr size_t path_offset = offsetof(sockaddr_un, sun_path);

sa_family_t family_of(const std::string& address) {
  sa_family_t family = AF_UNSPEC;
  std::memcpy(&family, address.data(), std::min(address.size(), sizeof family));
  return family;
}

// The kernel's socket list has the filesystem's own device number. On btrfs and overlayfs, stat gives
// another.
dev_t filesystem_of(const Fd& file) {
  const std::string id = text("{}", proc_field(text("/proc/self/fdinfo/{}", file.get()), "mnt_id"));
  for (const auto& line : split(read_file("/proc/self/mountinfo", size_t{64} << 20).value_or(""), '\n')) {
    if (!line.starts_with(id + " ")) continue;
    const Strings numbers = split(split(line, ' ').at(2), ':');
    return makedev(static_cast<unsigned>(std::stoul(numbers.at(0))),
                   static_cast<unsigned>(std::stoul(numbers.at(1))));
  }
  return 0;
}

// Where we cannot copy the caller's socket, the caller gets a fresh one in its place.
Fd replace_socket(const BrokeredCall& call, int family) {
  const int flags = call.descriptor_flags(call.number(0));
  Fd fresh(flags < 0 ? -1 : ::socket(family, SOCK_STREAM | SOCK_CLOEXEC | (flags & O_NONBLOCK), 0));
  if (!fresh || call.install_descriptor(fresh, (flags & O_CLOEXEC) != 0, call.number(0)) < 0) return {};
  return fresh;
}

// Another thread may have swapped the descriptor, but whatever it names is still a socket that the agent
// holds.
std::optional<std::uint32_t> socket_inode(const BrokeredCall& call) {
  struct stat info {};
  const bool is_found = ::stat(call.locate(call.number(0), "").c_str(), &info) == 0 ||
                        ::fstat(call.copy_descriptor(call.number(0)).get(), &info) == 0;
  // An O_PATH descriptor of a socket's file would pass for a socket, with an inode of the agent's choosing.
  struct stat sample {};
  const Fd own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!is_found || ::fstat(own.get(), &sample) < 0 || info.st_dev != sample.st_dev) return std::nullopt;
  return static_cast<std::uint32_t>(info.st_ino);
}

void connect_for(const BrokeredCall& call, std::string address, Fd file) {
  Fd socket = call.copy_descriptor(call.number(0));
  const int family = family_of(address);
  if (!socket && errno != EBADF && contains(std::array{AF_UNIX, AF_INET, AF_INET6}, family))
    socket = replace_socket(call, family);
  if (!socket) return call.refuse(errno == EBADF ? EBADF : EACCES);
  const bool may_block = (::fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0;
  auto connect = [call, address = std::move(address), socket = std::move(socket), file = std::move(file)] {
    call.answer(::connect(socket.get(), reinterpret_cast<const sockaddr*>(address.data()),
                          static_cast<socklen_t>(address.size())));
  };
  if (!may_block) return connect();
  std::thread(std::move(connect)).detach();
}

}  // namespace

void ConnectionBroker::listen(const BrokeredCall& call) {
  if (const auto inode = socket_inode(call); inode && call.is_pending()) {
    if (needs_.broker_connects()) own_listeners_.insert(*inode);
    if (!needs_.shares_host) ports_.note_listener(*inode);
  }
  call.let_through();
}

bool ConnectionBroker::are_own(const std::vector<std::uint32_t>& listeners) const {
  return std::ranges::all_of(listeners, [&](std::uint32_t inode) { return own_listeners_.contains(inode); });
}

// Returns zero if the agent may connect, and otherwise the error. A path in `address` is replaced by one that
// names the very file that was checked, which `file` keeps open.
int ConnectionBroker::check_unix(const BrokeredCall& call, std::string& address, Fd& file) const {
  const std::string name = address.substr(path_offset);
  const bool is_abstract = name.empty() || name[0] == '\0';
  if (is_abstract && !needs_.shares_host) return 0;  // In its own namespace, all are the agent's.
  struct stat info {};
  if (!is_abstract) {
    file.reset(::open(call.locate(AT_FDCWD, name.substr(0, name.find('\0'))).c_str(), O_PATH | O_CLOEXEC));
    if (!file || ::fstat(file.get(), &info) < 0) return errno;
    if (!call.is_pending()) return ESRCH;
    address = address.substr(0, path_offset) + fd_path(file.get());
  }
  std::vector<std::uint32_t> found;
  for (const UnixListener& listener : unix_listeners()) {
    const bool is_it = is_abstract ? listener.name == name
                                   : listener.file_inode == static_cast<std::uint32_t>(info.st_ino) &&
                                         listener.file_device == filesystem_of(file);
    if (is_it) found.push_back(listener.inode);
  }
  if (found.empty()) return ECONNREFUSED;
  return are_own(found) ? 0 : EACCES;
}

int ConnectionBroker::check_host_network(const Endpoint& endpoint, std::string& address) const {
  if (const auto port = listeners_.port_on_host(endpoint)) {
    const Port in_network_order = htons(*port);
    std::memcpy(&address[offsetof(sockaddr_in, sin_port)], &in_network_order, sizeof in_network_order);
    // The proxy listens only on IPv4, which an IPv6 socket reaches at the mapped address.
    if (family_of(address) == AF_INET6)
      std::memcpy(&address[offsetof(sockaddr_in6, sin6_addr)], Address::from_v4(INADDR_LOOPBACK).bytes.data(),
                  sizeof(in6_addr));
    return 0;
  }
  if (!endpoint.address.is_loopback() && !endpoint.address.is_unspecified()) return ENETUNREACH;
  const auto found = tcp_listeners(endpoint.port);
  if (!found.empty() && are_own(found)) return 0;
  // The C library tries this port whenever it looks a name up.
  constexpr Port dns_port = 53;
  if (endpoint.port != dns_port && endpoint.port != 0) ports_.note_refusal(endpoint.port);
  return ECONNREFUSED;
}

void ConnectionBroker::connect(const BrokeredCall& call) const {
  const size_t size = std::min<size_t>(static_cast<socklen_t>(call.number(2)), sizeof(sockaddr_storage));
  std::string address = call.bytes(1, size);
  const auto endpoint = Endpoint::from_sockaddr(address);
  if (endpoint) listeners_.prepare_for(*endpoint);
  if (endpoint && !needs_.shares_host) ports_.note_connection(*endpoint);
  if (!needs_.broker_connects()) return call.let_through();
  if (address.size() != size || size < path_offset) return call.refuse(EINVAL);

  Fd file;
  int error = 0;
  if (const int family = family_of(address); family == AF_UNIX) {
    error = check_unix(call, address, file);
  } else if (needs_.shares_host && family != AF_UNSPEC && family != AF_NETLINK) {
    error = endpoint ? check_host_network(*endpoint, address) : EAFNOSUPPORT;
  }
  if (error != 0) return call.refuse(error);
  connect_for(call, std::move(address), std::move(file));
}

}  // namespace hive
