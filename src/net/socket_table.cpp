#include "net/socket_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include <array>
#include <cstring>

#include "support/error.h"
#include "support/fd.h"

namespace hive {
namespace {

template <typename Value>
Value read_as(std::string_view bytes) {
  Value value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

// Returns the payloads of the kernel's answer. An error gives none, so that callers refuse what they were
// asked.
template <typename Question>
Strings ask_kernel(const Question& question, bool all) {
  const Fd socket(check(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), "list sockets"));
  const struct {
    nlmsghdr header;
    Question body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, static_cast<__u16>(NLM_F_REQUEST | (all ? NLM_F_DUMP : 0))},
            question};
  check(::send(socket.get(), &request, sizeof request, 0), "list sockets");
  Strings payloads;
  for (;;) {
    const std::string batch = read_some(socket.get());
    for (std::string_view rest = batch; rest.size() >= sizeof(nlmsghdr);) {
      const auto header = read_as<nlmsghdr>(rest);
      if (header.nlmsg_type == NLMSG_DONE) return payloads;
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY || header.nlmsg_len < NLMSG_HDRLEN) return {};
      payloads.emplace_back(rest.substr(NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN));
      rest.remove_prefix(std::min<size_t>(NLMSG_ALIGN(header.nlmsg_len), rest.size()));
    }
    if (!all || batch.empty()) return payloads;
  }
}

std::map<std::uint32_t, std::uint16_t> inet_sockets(__u8 protocol, __u32 states) {
  std::map<std::uint32_t, std::uint16_t> ports;
  for (const __u8 family : std::array<__u8, 2>{AF_INET, AF_INET6}) {
    const inet_diag_req_v2 question{
        .sdiag_family = family, .sdiag_protocol = protocol, .idiag_states = states};
    for (const auto& payload : ask_kernel(question, true)) {
      const auto socket = read_as<inet_diag_msg>(payload);
      ports[socket.idiag_inode] = ntohs(socket.id.idiag_sport);
    }
  }
  return ports;
}

}  // namespace

std::vector<UnixListener> unix_listeners() {
  const unix_diag_req question{.sdiag_family = AF_UNIX,
                               .udiag_states = 1U << TCP_LISTEN,
                               .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_VFS};
  std::vector<UnixListener> listeners;
  for (std::string_view rest : ask_kernel(question, true)) {
    UnixListener& listener = listeners.emplace_back();
    listener.inode = read_as<unix_diag_msg>(rest).udiag_ino;
    for (size_t skip = sizeof(unix_diag_msg); rest.size() >= skip + sizeof(rtattr);) {
      rest.remove_prefix(skip);
      const auto attribute = read_as<rtattr>(rest);
      const std::string_view value = rest.substr(sizeof attribute, attribute.rta_len - sizeof attribute);
      if (attribute.rta_type == UNIX_DIAG_NAME) listener.name = value;
      if (attribute.rta_type == UNIX_DIAG_VFS) {
        const auto file = read_as<unix_diag_vfs>(value);
        listener.file_inode = file.udiag_vfs_ino;
        // The kernel packs a device number differently from the C library, with 20 bits for the minor part.
        listener.file_device = makedev(file.udiag_vfs_dev >> 20, file.udiag_vfs_dev & 0xfffff);
      }
      skip = std::max<size_t>(RTA_ALIGN(attribute.rta_len), sizeof attribute);
    }
  }
  return listeners;
}

std::map<std::uint32_t, std::uint16_t> all_tcp_listeners() {
  return inet_sockets(IPPROTO_TCP, 1U << TCP_LISTEN);
}

std::map<std::uint32_t, std::uint16_t> udp_sockets() {
  return inet_sockets(IPPROTO_UDP, ~0U);
}

std::vector<std::uint32_t> tcp_listeners(std::uint16_t port) {
  std::vector<std::uint32_t> inodes;
  for (const auto& [inode, listened] : all_tcp_listeners()) {
    if (listened == port) inodes.push_back(inode);
  }
  return inodes;
}

bool peer_is_user(int connection, uid_t user) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (::getsockname(connection, reinterpret_cast<sockaddr*>(&ours), &size) < 0 ||
      ::getpeername(connection, reinterpret_cast<sockaddr*>(&theirs), &size) < 0) {
    return false;
  }
  const inet_diag_req_v2 question{.sdiag_family = AF_INET,
                                  .sdiag_protocol = IPPROTO_TCP,
                                  .idiag_states = ~0U,
                                  .id = {theirs.sin_port,
                                         ours.sin_port,
                                         {theirs.sin_addr.s_addr},
                                         {ours.sin_addr.s_addr},
                                         0,
                                         {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  const Strings found = ask_kernel(question, false);
  if (found.size() != 1) return false;
  // A socket that has been closed has no inode, and the kernel reports it as belonging to root.
  const auto socket = read_as<inet_diag_msg>(found[0]);
  return socket.idiag_uid == user && socket.idiag_inode != 0 && socket.idiag_state != TCP_LISTEN;
}

}  // namespace hive
