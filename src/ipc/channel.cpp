#include "ipc/channel.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "support/error.h"
#include "support/files.h"

namespace hive {
namespace {

using Header = std::array<int, 2>;
struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * Channel::max_descriptors)> bytes{};
};

Fd packet_socket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  Fd socket(check(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "create a socket"));
  const auto folder = Folder::open(path.parent_path());
  sockaddr_un address{AF_UNIX, {}};
  (fd_path(folder ? folder->fd() : -1) / path.filename())
      .native()
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(socket)
             : Fd();
}

}  // namespace

Fd listen_at(const Path& path) {
  Fd socket = packet_socket(path, ::bind);
  check(socket ? ::listen(socket.get(), SOMAXCONN) : -1, "listen at {}", path);
  return socket;
}

Fd connect_to(const Path& path) {
  return packet_socket(path, ::connect);
}

std::pair<Channel, Channel> Channel::pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create a channel");
  return {Channel(Fd(ends[0])), Channel(Fd(ends[1]))};
}

void Channel::send_packet(int kind, int value, std::string_view text, const std::vector<int>& fds) const {
  if (fds.size() > max_descriptors) fail(Status::boundary_failed, "too many descriptors for one message");
  Header header{kind, value};
  std::string body(text.substr(0, max_text));
  std::array<iovec, 2> parts{{{header.data(), sizeof header}, {body.data(), body.size()}}};
  Control control;
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  if (!fds.empty()) {
    const size_t size = sizeof(int) * fds.size();
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(size);
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    std::memcpy(CMSG_DATA(rights), fds.data(), size);
  }
  const ssize_t sent = TEMP_FAILURE_RETRY(::sendmsg(fd(), &message, MSG_NOSIGNAL));
  if (sent < 0 && errno != EPIPE && errno != ECONNRESET) check(sent, "send a message");
}

std::optional<Channel::Packet> Channel::receive() const {
  Header header{};
  std::array<char, max_text> body;
  std::array<iovec, 2> parts{{{header.data(), sizeof header}, {body.data(), body.size()}}};
  Control control;
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  message.msg_control = control.bytes.data();
  message.msg_controllen = control.bytes.size();
  ssize_t size = 0;
  // If the peer closed its end with messages unread, the kernel reports one ECONNRESET before it delivers
  // what that peer had sent.
  do {
    size = ::recvmsg(fd(), &message, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size < static_cast<ssize_t>(sizeof header)) return std::nullopt;

  Packet packet{header[0], header[1], {body.data(), static_cast<size_t>(size) - sizeof header}, {}};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> fds((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(fds.data(), CMSG_DATA(rights), fds.size() * sizeof(int));
    for (const int received : fds) packet.descriptors.emplace_back(received);
  }
  return packet;
}

}  // namespace hive
