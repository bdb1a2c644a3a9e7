#pragma once

#include "proxy/connection_pool.h"
#include "proxy/exchange.h"
#include "proxy/tls.h"

namespace hive {

// A client has this long for a request's head or a SOCKS handshake.
constexpr std::chrono::seconds head_timeout{10};

// What every client's requests share on their way out.
struct Outlet {
  const Dialer& dialer;
  Journal& journal;
  TlsClient& tls;
  // This holds the idle connections to hosts that get a credential, so that they outlast a client's own.
  ConnectionPool& shared_connections;
};

struct WholeResponse {
  int status = 0;
  std::string content_type = "application/json";
  std::string body;
};

// One request of a client's, with the ways to answer it. Exactly one of forward(), reply() and take_over()
// must be used, unless a Rejection is thrown.
class Call {
 public:
  Call(Stream& client, HttpRequest& request, Target target, const Outlet& outlet,
       ConnectionPool& own_connections);

  [[nodiscard]] const std::string& method() const { return request_.head.method; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Url& url() const { return target_.url; }
  [[nodiscard]] int client_socket() const { return client_.fd(); }
  [[nodiscard]] Journal& journal() const { return outlet_.journal; }
  // This is the request as it will be forwarded.
  OutgoingRequest& outgoing() { return outgoing_; }
  // Says what may be done with the client's connection, once the request has been answered.
  [[nodiscard]] ExchangeResult::Client next_step() const { return next_step_; }

  // Throws unless the rules let the request go to this destination.
  void authorise(const Destination& destination, ChosenBy chosen_by) const;
  // Does the same, and ends the client's connection if the rules change their verdict while the result
  // exists.
  [[nodiscard]] std::unique_ptr<LiveRules::Watch> authorise_and_watch(const Destination& destination,
                                                                      ChosenBy chosen_by) const;
  // Returns the next piece of the body, which is empty only at the end.
  std::string read_piece();
  // Throws if the body is over the limit, or is compressed.
  std::string read_body(size_t limit);
  // Sends the request on and streams the response back. Returns its status, or zero if it was cut short.
  int forward(ChosenBy chosen_by);
  // Sends a request to the same origin, and returns the response as it is, without redacting it.
  [[nodiscard]] WholeResponse fetch(OutgoingRequest request, ChosenBy chosen_by) const;
  void reply(const WholeResponse& response);
  // Says 200, and returns the connection for another protocol.
  Stream& take_over();

 private:
  [[nodiscard]] std::unique_ptr<Connection> connect(const Approval& approval, Payload payload) const;
  ExchangeResult exchange_on(Connection& connection, const Approval& approval);

  Stream& client_;
  HttpRequest& request_;
  Target target_;
  const Outlet& outlet_;
  ConnectionPool& own_connections_;
  OutgoingRequest outgoing_;
  bool has_begun_body_ = false;
  ExchangeResult::Client next_step_ = ExchangeResult::Client::reset;
};

}  // namespace hive
