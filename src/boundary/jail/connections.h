#pragma once

#include <set>

#include "boundary/jail/brokered_call.h"
#include "boundary/jail/filter.h"
#include "boundary/port_watcher.h"
#include "boundary/proxy_listeners.h"

namespace hive {

// Makes the agent's connections on its behalf, so that it reaches its own servers and nobody else's.
class ConnectionBroker {
 public:
  ConnectionBroker(FilterNeeds needs, ProxyListeners& listeners, PortWatcher& ports)
      : needs_(needs), listeners_(listeners), ports_(ports) {}
  void listen(const BrokeredCall& call);
  void connect(const BrokeredCall& call) const;

 private:
  [[nodiscard]] bool are_own(const std::vector<std::uint32_t>& listeners) const;
  [[nodiscard]] int check_unix(const BrokeredCall& call, std::string& address, Fd& file) const;
  [[nodiscard]] int check_host_network(const Endpoint& endpoint, std::string& address) const;

  FilterNeeds needs_;
  ProxyListeners& listeners_;
  PortWatcher& ports_;
  std::set<std::uint32_t> own_listeners_;
};

}  // namespace hive
