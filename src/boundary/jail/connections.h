#pragma once

#include <functional>
#include <set>

#include "boundary/jail/call.h"
#include "boundary/jail/filter.h"

namespace hive {

struct NetworkHooks {
  // On the host's network: whether this is one of the few places that the agent may reach.
  std::function<bool(const Endpoint&)> is_allowed;
  // Told of each TCP or UDP destination before the connection is made.
  std::function<void(const Endpoint&)> before_connect;
};

// Makes the agent's connections for it, to its own servers and to nobody else's.
class ConnectionBroker {
 public:
  ConnectionBroker(FilterNeeds needs, NetworkHooks hooks) : needs_(needs), hooks_(std::move(hooks)) {}
  void listen(const Call& call);
  void connect(const Call& call) const;

 private:
  [[nodiscard]] bool are_own(const std::vector<std::uint32_t>& listeners) const;
  [[nodiscard]] int check_unix(const Call& call, std::string& address, Fd& file) const;
  [[nodiscard]] int check_host_network(const Endpoint& endpoint) const;

  FilterNeeds needs_;
  NetworkHooks hooks_;
  std::set<std::uint32_t> own_listeners_;
};

}  // namespace hive
