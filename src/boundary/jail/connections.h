#pragma once

#include <set>

#include "boundary/jail/call.h"
#include "boundary/jail/filter.h"
#include "boundary/proxy_listeners.h"

namespace hive {

// Makes the agent's connections for it, to its own servers and to nobody else's.
class ConnectionBroker {
 public:
  ConnectionBroker(FilterNeeds needs, ProxyListeners& listeners) : needs_(needs), listeners_(listeners) {}
  void listen(const Call& call);
  void connect(const Call& call) const;

 private:
  [[nodiscard]] bool are_own(const std::vector<std::uint32_t>& listeners) const;
  [[nodiscard]] int check_unix(const Call& call, std::string& address, Fd& file) const;
  [[nodiscard]] int check_host_network(const Endpoint& endpoint, std::string& address) const;

  FilterNeeds needs_;
  ProxyListeners& listeners_;
  std::set<std::uint32_t> own_listeners_;
};

}  // namespace hive
