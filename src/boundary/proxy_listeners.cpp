#include "boundary/proxy_listeners.h"

#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cstring>
#include <thread>

#include "support/files.h"

#include "net/sockets.h"

namespace hive {
namespace {

constexpr Port dns_port = 53;
constexpr size_t max_expected = 1000;
constexpr std::chrono::seconds dial_timeout{2};

// Giving loopback one address of a network makes that whole network local.
void make_stand_ins_local(int socket) {
  for (const auto& [request, value] :
       {std::pair{SIOCSIFADDR, first_stand_in_address}, {SIOCSIFNETMASK, stand_in_netmask}}) {
    ifreq change{.ifr_ifrn = {"lo:1"}};
    const sockaddr_in address{AF_INET, 0, {htonl(value)}, {}};
    std::memcpy(&change.ifr_addr, &address, sizeof address);
    check(::ioctl(socket, request, &change), "give loopback its second address");
  }
}

void dial_for_visitors(const Channel& proxy) {
  while (const auto visitor = proxy.receive()) {
    const Fd server = connect_to_loopback(static_cast<Port>(visitor->value), dial_timeout);
    if (server && visitor->descriptors.size() == 1) {
      proxy.send(ListenerMessageType::dialled, visitor->value, {},
                 {visitor->descriptors[0].get(), server.get()});
    }
  }
}

}  // namespace

ProxyListeners::ProxyListeners(ListenerSpec spec) : spec_(std::move(spec)) {
  const bool on_host = spec_.kind == ListenerSpec::Kind::on_host;
  real_ports_[proxy_port] = local_port(sockets_.emplace_back(listen_on(on_host ? 0 : proxy_port)).get());
  auto ends = Channel::pair();
  proxy_ = std::make_shared<const Channel>(std::move(ends.first));
  sockets_.push_back(ends.second.release());
  if (spec_.kind == ListenerSpec::Kind::transparent) {
    // This setting belongs to our own namespace. prepare_for() must bind port 443 after our capabilities are
    // gone.
    write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    make_stand_ins_local(sockets_.emplace_back(listen_on(dns_port, SOCK_DGRAM)).get());
  }
  for (const Port port : spec_.host_ports) sockets_.push_back(open_host_port(port));
}

Fd ProxyListeners::open_host_port(Port port) {
  Fd listener = listen_on(spec_.kind == ListenerSpec::Kind::on_host ? 0 : port);
  const std::lock_guard lock(mutex_);
  real_ports_[port] = local_port(listener.get());
  return listener;
}

void ProxyListeners::close_host_port(Port port) {
  const std::lock_guard lock(mutex_);
  real_ports_.erase(port);
}

void ProxyListeners::serve_published_ports() {
  if (std::exchange(serves_visitors_, true)) return;
  std::thread([proxy = proxy_] {
    try {
      dial_for_visitors(*proxy);
    } catch (const Error& error) {
      say(text("published ports are closed: {}", error.what()));
    }
  }).detach();
}

void ProxyListeners::prepare_for(const Endpoint& endpoint) {
  const std::uint32_t number = endpoint.address.v4_number();
  if (spec_.kind != ListenerSpec::Kind::transparent || !endpoint.address.is_v4() || endpoint.port == 0 ||
      (number & stand_in_netmask) != (first_stand_in_address & stand_in_netmask) ||
      expected_.size() >= max_expected || expected_.contains(endpoint)) {
    return;
  }
  try {
    proxy_->send(ListenerMessageType::listener, 0, {}, {listen_on(endpoint.port, SOCK_STREAM, number).get()});
    expected_.insert(endpoint);
  } catch (const Error&) {
    // The agent listens on that port at every address, and will reach itself.
  }
}

std::optional<Port> ProxyListeners::port_on_host(const Endpoint& endpoint) const {
  if (spec_.kind != ListenerSpec::Kind::on_host) return std::nullopt;
  if (endpoint.address != Address::from_v4(INADDR_LOOPBACK) && endpoint.address != Address::parse("::1"))
    return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto real = real_ports_.find(endpoint.port);
  // Once the proxy is dead, its ports may be given to someone else.
  pollfd proxy{proxy_->fd(), 0, 0};
  return real != real_ports_.end() && ::poll(&proxy, 1, 0) == 0 ? std::optional(real->second) : std::nullopt;
}

}  // namespace hive
