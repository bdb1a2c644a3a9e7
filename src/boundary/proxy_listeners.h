#pragma once

#include <map>
#include <memory>
#include <set>

#include <mutex>
#include "ipc/channel.h"
#include "plan/proxy_spec.h"

namespace hive {

// The listening sockets that are the inside of a boundary's network. A socket belongs to the namespace that
// it was made in, so the proxy can accept on these from outside, and nobody but the agent can connect to
// them.
class ProxyListeners {
 public:
  // For transparent listeners, the caller must still have CAP_NET_ADMIN in the network namespace.
  explicit ProxyListeners(ListenerSpec spec);

  std::vector<Fd> take_sockets() { return std::move(sockets_); }
  // Starts a thread that connects visitors to the agent's servers, unless there is one.
  void serve_published_ports();
  // Returns a listener for the proxy, which the agent reaches at this port of its loopback.
  Fd open_host_port(Port port);
  void close_host_port(Port port);
  [[nodiscard]] const ListenerSpec& spec() const { return spec_; }
  // Call this just before the agent connects to `endpoint`. Making a listener for each address and port at
  // that moment lets every port work, without taking any from the agent's own servers on loopback.
  void prepare_for(const Endpoint& endpoint);
  // For a jail on the host's network, returns the loopback port to connect the agent to in place of
  // `endpoint`. Returns nothing unless that is the proxy or an allowed host port.
  [[nodiscard]] std::optional<Port> port_on_host(const Endpoint& endpoint) const;

 private:
  ListenerSpec spec_;
  std::vector<Fd> sockets_;
  // On the host's network, this maps the ports that lead to the proxy to those on which it really listens.
  std::map<Port, Port> real_ports_;
  mutable std::mutex mutex_;
  bool serves_visitors_ = false;
  std::shared_ptr<const Channel> proxy_;
  std::set<Endpoint> expected_;
};

}  // namespace hive
