#pragma once

#include <string>
#include <string_view>

#include "proxy/connection_pool.h"
#include "proxy/dialer.h"
#include "proxy/dns.h"
#include "proxy/live_rules.h"

namespace hive {

// Serves connections and DNS queries. Each call blocks until its work is done, and any number of threads may
// call at once. `spec` and `journal` must outlive it.
class Proxy {
 public:
  Proxy(const ProxySpec& spec, Journal& journal, const Environment& env);

  // Serves a client that speaks HTTP or SOCKS5 to the proxy's own port.
  void serve_client(Stream& client);
  // Serves a connection to a stand-in address that answer_dns() gave out.
  void serve_stand_in(Stream& client);
  void serve_host_port(Stream& client, Port port);
  std::string answer_dns(std::string_view query);

  LiveRules& rules() { return rules_; }

 private:
  const ProxySpec& spec_;
  Journal& journal_;
  LiveRules rules_;
  StandIns stand_ins_;
  Dialer dialer_;
  ConnectionPool route_connections_;
};

}  // namespace hive
