#pragma once

#include <functional>

#include "proxy/call.h"

namespace hive {

// Reads the HTTP requests of one client connection, and has them answered one at a time.
class HttpSession {
 public:
  HttpSession(Stream& client, const Outlet& outlet);

  struct Handlers {
    std::function<Target(const RequestHead&)> find_target;
    std::function<void(Call&)> answer;
  };

  // Returns when the connection should be closed, or with the head of a CONNECT request. `deadline` applies
  // to the first request's head.
  std::optional<RequestHead> serve(const Handlers& handlers, Deadline deadline);
  // Returns false if the client has closed the connection or has been idle for too long.
  bool await_next_request();

 private:
  HttpRequest read_request(Deadline deadline);

  Stream& client_;
  const Outlet& outlet_;
  // Connections to hosts without a credential end with the client's own, as they would without a proxy.
  ConnectionPool own_connections_;
};

// Sends the rejection to an HTTP client, and lets the client read it before the connection closes.
void turn_away(Stream& client, const Rejection& rejection);

}  // namespace hive
