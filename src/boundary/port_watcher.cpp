#include "boundary/port_watcher.h"

#include "boundary/init_messages.h"
#include "net/socket_table.h"
#include "plan/proxy_spec.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr size_t max_reported_ports = 100;
constexpr size_t max_watched_listeners = 1000;
// A server that a test starts is gone by then.
constexpr std::chrono::milliseconds settling_time{700};

}  // namespace

void PortWatcher::note_connection(const Endpoint& endpoint) {
  const Port port = endpoint.port;
  // The C library connects to port 0 and to the DNS port, over UDP, whenever it looks a name up.
  constexpr Port dns_port = 53;
  if (!endpoint.address.is_loopback() || contains(std::array<Port, 3>{0, dns_port, proxy_port}, port) ||
      refused_.contains(port))
    return;
  if (served_.contains(port) && !has_passed(served_[port])) return;
  try {
    if (tcp_listeners(port).empty()) return note_refusal(port);
  } catch (const Error&) {
    // Some container runtimes do not list sockets, and the agent's call must go on all the same.
  }
  served_[port] = deadline_after(settling_time);
}

void PortWatcher::note_refusal(Port port) {
  if (refused_.size() < max_reported_ports && refused_.insert(port).second)
    supervisor_.send(InitMessageType::port_refused, port);
}

void PortWatcher::note_listener(std::uint32_t inode) {
  if (new_listeners_.size() < max_watched_listeners) new_listeners_.insert(inode);
  if (!next_look_) next_look_ = deadline_after(settling_time);
}

void PortWatcher::look() {
  next_look_.reset();
  const std::set<std::uint32_t> inodes = std::exchange(new_listeners_, {});
  try {
    for (const auto& [inode, port] : all_tcp_listeners()) {
      if (inodes.contains(inode) && announced_.size() < max_reported_ports && announced_.insert(port).second)
        supervisor_.send(InitMessageType::port_opened, port);
    }
  } catch (const Error&) {
    // As above, the broker must go on.
  }
}

}  // namespace hive
