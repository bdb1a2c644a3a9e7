#pragma once

#include "net/http.h"
#include "proxy/dialer.h"
#include "proxy/dns.h"

namespace hive {

// Serves one connection or query at a time, from any number of threads.
class Proxy {
 public:
  Proxy(const ProxySpec& spec, Journal& journal, const Environment& env);

  // HTTP, CONNECT, SOCKS5, or a request for a model endpoint.
  void serve_client(Stream& client);
  // A connection to an address that DNS gave.
  void serve_stand_in(Stream& client);
  void serve_host_port(Stream& client, Port port);
  std::string answer_dns(std::string_view query);

 private:
  void serve_socks(Stream& client, std::string pending, Deadline deadline);
  void serve_http(Stream& client, const RequestHead& head, std::string pending);
  void serve_endpoint(Stream& client, RequestHead head, std::string_view path, const std::string& pending);
  Connection dial(Destination destination, Dialer::Use use);

  const ProxySpec& spec_;
  Journal& journal_;
  Environment env_;
  std::once_flag asked_clients_;
  HostRules registries_;
  Rules rules_;
  Dialer dialer_;
  StandIns stand_ins_;
};

// Tells an HTTP client, and gives it a moment to read that before the connection closes.
void turn_away(Stream& client, const Rejection& rejection);

}  // namespace hive
