#pragma once

#include <chrono>

#include "net/http_parser.h"
#include "proxy/connection_pool.h"
#include "proxy/dialer.h"
#include "proxy/exchange.h"
#include "proxy/outgoing_request.h"

namespace hive {

// A client has this long for a request's head or a SOCKS handshake.
constexpr std::chrono::seconds head_timeout{10};

// Serves the HTTP requests of one client connection, one at a time. Every request goes through the same
// stages: parse, authorise, add the credential, forward, and redact the response.
class HttpSession {
 public:
  // `route_connections` is shared by all clients, and holds the idle connections to models' endpoints.
  HttpSession(Stream& client, const ProxySpec& spec, const Dialer& dialer, ConnectionPool& route_connections);

  // Returns when the connection should be closed. `deadline` applies to the first request's head.
  void serve(Deadline deadline);

 private:
  bool await_next_request();
  HttpRequest read_request(Deadline deadline);
  void serve_tunnel(const RequestHead& head);
  ExchangeResult::Client serve_request(HttpRequest& request);
  ExchangeResult::Client forward(HttpRequest& request, const Target& target, const Approval& approval,
                                 const OutgoingRequest& outgoing);
  void relay_upgraded(Connection& server, const Strings& secrets);

  Stream& client_;
  const ProxySpec& spec_;
  const Dialer& dialer_;
  ConnectionPool& route_connections_;
  // Connections to other servers end with the client's own, as they would without a proxy.
  ConnectionPool own_connections_;
};

// Sends the rejection to an HTTP client, and lets the client read it before the connection closes.
void turn_away(Stream& client, const Rejection& rejection);

}  // namespace hive
