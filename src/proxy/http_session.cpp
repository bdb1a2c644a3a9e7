#include "proxy/http_session.h"

#include "proxy/redactor.h"
#include "proxy/relay.h"

namespace hive {
namespace {

// Clients drop an idle connection much sooner, so none of their requests meets us closing it.
constexpr std::chrono::minutes idle_client_timeout{10};
constexpr std::chrono::seconds linger_silence{1};
constexpr std::chrono::seconds linger_timeout{30};
constexpr size_t max_own_connections = 4;

// Closing with input unread would reset the connection, and the client could lose the response. So the rest
// of an upload is read and dropped for as long as it keeps coming.
void close_gently(Stream& client) {
  client.end_output();
  try {
    const Deadline last = deadline_after(linger_timeout);
    while (!has_passed(last) && client.try_receive(deadline_after(linger_silence))) client.input().clear();
  } catch (const Rejection&) {
    // The client is silent or gone, so nothing more will arrive.
  }
}

// Only a request that changes nothing may be sent twice, and only one without a body can be.
bool is_safe_to_replay(const HttpRequest& request) {
  static const Strings safe_methods{"GET", "HEAD", "OPTIONS"};
  return contains(safe_methods, request.head.method) && request.body.framing() == Framing::no_body;
}

ChosenBy chooser_of(const Target& target) {
  if (target.route == nullptr) return ChosenBy::agent;
  return target.route->is_operators_own ? ChosenBy::operator_setting : ChosenBy::backend;
}

Payload payload_of(const Target& target, const OutgoingRequest& outgoing) {
  if (target.url.is_secure) return Payload::opaque;
  return outgoing.asks_for_upgrade ? Payload::http_upgrade : Payload::http;
}

}  // namespace

void turn_away(Stream& client, const Rejection& rejection) {
  client.send(rejection_response(rejection), deadline_after(head_timeout));
  close_gently(client);
}

HttpSession::HttpSession(Stream& client, const ProxySpec& spec, const Dialer& dialer,
                         ConnectionPool& route_connections)
    : client_(client),
      spec_(spec),
      dialer_(dialer),
      route_connections_(route_connections),
      own_connections_(max_own_connections) {}

void HttpSession::serve(Deadline deadline) {
  for (;; deadline = deadline_after(head_timeout)) {
    HttpRequest request = read_request(deadline);
    if (request.head.method == "CONNECT") return serve_tunnel(request.head);
    const ExchangeResult::Client next = serve_request(request);
    if (next == ExchangeResult::Client::keep && await_next_request()) continue;
    own_connections_.clear();
    if (next == ExchangeResult::Client::close) close_gently(client_);
    if (next == ExchangeResult::Client::reset) client_.reset_on_close();
    return;
  }
}

// Returns false if the client has closed the connection or has been idle for too long.
bool HttpSession::await_next_request() {
  std::string& input = client_.input();
  try {
    for (const Deadline deadline = deadline_after(idle_client_timeout);;) {
      // Some clients send an empty line after a body.
      input.erase(0, input.find_first_not_of("\r\n"));
      if (!input.empty()) return true;
      input.shrink_to_fit();
      if (!client_.try_receive(deadline)) return false;
    }
  } catch (const Rejection&) {
    // An error response here would be taken for the answer to the client's next request.
    return false;
  }
}

HttpRequest HttpSession::read_request(Deadline deadline) {
  for (;; client_.receive(deadline)) {
    if (auto request = take_request(client_.input())) return std::move(*request);
  }
}

void HttpSession::serve_tunnel(const RequestHead& head) {
  const auto destination = Destination::parse(head.target);
  if (!destination) throw Rejection(400, "CONNECT needs HOST:PORT");
  own_connections_.clear();
  const auto server = dialer_.dial(dialer_.authorise(*destination), Payload::opaque);
  client_.send("HTTP/1.1 200 Connection established\r\n\r\n", deadline_after(head_timeout));
  relay(client_, server->stream, server->traffic);
}

// A redirect goes back to the client, which has no key to follow it with.
ExchangeResult::Client HttpSession::serve_request(HttpRequest& request) {
  const Target target = find_target(request.head, spec_);
  const Approval approval = dialer_.authorise(target.url.destination, chooser_of(target));
  OutgoingRequest outgoing = prepare_request(request, target);
  add_credential(outgoing, target);
  return forward(request, target, approval, outgoing);
}

ExchangeResult::Client HttpSession::forward(HttpRequest& request, const Target& target,
                                            const Approval& approval, const OutgoingRequest& outgoing) {
  const Payload payload = payload_of(target, outgoing);
  ConnectionPool& pool = target.route != nullptr ? route_connections_ : own_connections_;
  std::string key = text("{} {} {}", approval.destination.show(), static_cast<int>(payload),
                         target.route != nullptr ? target.route->name : "");
  std::unique_ptr<Connection> server = pool.take(key);
  const auto send_on = [&](Connection& connection) {
    OutgoingRequest sent = outgoing;
    if (connection.proxy_credential) address_to_proxy(sent, target.url, *connection.proxy_credential);
    try {
      return exchange_messages(client_, request, connection, sent);
    } catch (const Rejection&) {
      if (const Denial revoked = connection.watch.revocation()) dialer_.deny(approval.destination, *revoked);
      throw;
    }
  };

  std::optional<ExchangeResult> result;
  if (server) {
    dialer_.record(approval);
    try {
      result = send_on(*server);
    } catch (const Unanswered&) {
      // The server may have closed the idle connection just as we used it.
      if (!is_safe_to_replay(request)) throw;
    }
  }
  if (!result) {
    server = dialer_.dial(approval, payload);
    if (target.url.is_secure)
      server->stream.start_tls(approval.destination.host, deadline_after(connect_timeout));
    result = send_on(*server);
  }

  if (result->client == ExchangeResult::Client::upgrade) {
    relay_upgraded(*server, outgoing.secrets);
  } else if (result->server_lifetime) {
    pool.keep(std::move(key), std::move(server), *result->server_lifetime);
  }
  return result->client;
}

void HttpSession::relay_upgraded(Connection& server, const Strings& secrets) {
  own_connections_.clear();
  Redactor redactor(secrets);
  if (!redactor.has_secrets()) return relay(client_, server.stream, server.traffic);
  UpgradeRedactor filter(std::move(redactor));
  relay(client_, server.stream, server.traffic, &filter);
}

}  // namespace hive
