#pragma once

#include <memory>
#include <set>

#include "ipc/channel.h"
#include "plan/proxy_spec.h"

namespace hive {

// The inside of a boundary's network. Sockets belong to the namespace that they were made in, so the proxy
// can accept on these from outside, and nobody else can reach them.
class ProxyListeners {
 public:
  // Transparent doors need the right to set up the network namespace.
  explicit ProxyListeners(ListenerSpec listeners);

  std::vector<Fd> take_sockets() { return std::move(sockets_); }
  // In a thread, if any port is published.
  void serve_published_ports() const;
  // The agent is about to connect there. A listener for each address and port, made just in time, lets
  // every port work and takes none from the agent's own servers on loopback.
  void expect(const Endpoint& endpoint);
  // On the host's network: the loopback port that the agent may have for `endpoint`.
  [[nodiscard]] std::optional<Port> port_on_host(const Endpoint& endpoint) const;

 private:
  ListenerSpec listeners_;
  std::vector<Fd> sockets_;
  Port real_proxy_port_ = 0;
  std::shared_ptr<const Channel> proxy_;
  std::set<Endpoint> expected_;
};

}  // namespace hive
