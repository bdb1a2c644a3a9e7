#include "proxy/call.h"

#include "proxy/redactor.h"
#include "proxy/relay.h"

namespace hive {
namespace {

// Git may pack for a long while before it sends the next piece.
constexpr std::chrono::minutes body_timeout{10};
constexpr std::chrono::seconds fetch_timeout{60};
constexpr size_t max_fetched_size = size_t{8} << 20;

// Only a request that changes nothing may be sent twice, and only one without a body can be.
bool is_safe_to_replay(const HttpRequest& request) {
  static const Strings safe_methods{"GET", "HEAD", "OPTIONS"};
  return contains(safe_methods, request.head.method) && request.body.framing() == Framing::no_body;
}

Payload payload_of(const Target& target, const OutgoingRequest& outgoing) {
  if (target.url.is_secure) return Payload::opaque;
  return outgoing.asks_for_upgrade ? Payload::http_upgrade : Payload::http;
}

void relay_upgraded(Stream& client, Connection& server, const Strings& secrets) {
  Redactor redactor(secrets);
  if (!redactor.has_secrets()) return relay(client, server.stream, server.traffic);
  UpgradeRedactor filter(std::move(redactor));
  relay(client, server.stream, server.traffic, &filter);
}

WholeResponse receive_whole(Connection& server, const std::string& method, Deadline deadline) {
  std::string& input = server.stream.input();
  std::optional<HttpResponse> response;
  while (!response || response->head.status < 200) {
    response = take_response(input, method);
    if (!response && !server.stream.try_receive(deadline)) throw Unanswered();
  }
  WholeResponse whole{response->head.status,
                      find_field(response->head.fields, "content-type").value_or("text/plain")};
  for (;;) {
    whole.body += response->body.take_content(input);
    if (whole.body.size() > max_fetched_size) throw Rejection(502, "the server's answer is over 8 MiB");
    if (response->body.is_done()) break;
    if (!server.stream.try_receive(deadline)) response->body.end_input();
  }
  server.traffic.received += whole.body.size();
  if (find_field(response->head.fields, "content-encoding").value_or("identity") != "identity")
    throw Rejection(502, "the server compressed its answer though it was asked not to");
  return whole;
}

}  // namespace

Call::Call(Stream& client, HttpRequest& request, Target target, const Outlet& outlet,
           ConnectionPool& own_connections)
    : client_(client),
      request_(request),
      target_(std::move(target)),
      outlet_(outlet),
      own_connections_(own_connections),
      outgoing_(prepare_request(request, target_)) {}

void Call::authorise(const Destination& destination, ChosenBy chosen_by) const {
  std::ignore = outlet_.dialer.authorise(destination, chosen_by);
}

std::unique_ptr<LiveRules::Watch> Call::authorise_and_watch(const Destination& destination,
                                                            ChosenBy chosen_by) const {
  return outlet_.dialer.watch(outlet_.dialer.authorise(destination, chosen_by), client_.fd());
}

std::string Call::read_piece() {
  if (!std::exchange(has_begun_body_, true) &&
      contains(field_items(request_.head.fields, "expect"), "100-continue"))
    client_.send("HTTP/1.1 100 Continue\r\n\r\n", deadline_after(head_timeout));
  while (!request_.body.is_done()) {
    std::string content = request_.body.take_content(client_.input());
    if (!content.empty()) return content;
    if (!request_.body.is_done()) client_.receive(deadline_after(body_timeout));
  }
  return {};
}

std::string Call::read_body(size_t limit) {
  if (find_field(request_.head.fields, "content-encoding"))
    throw Rejection(415, "this request must not be compressed");
  std::string body;
  for (std::string piece; !(piece = read_piece()).empty();) {
    body += piece;
    if (body.size() > limit)
      throw Rejection(413, text("this request's body may have at most {} KiB", limit >> 10));
  }
  return body;
}

std::unique_ptr<Connection> Call::connect(const Approval& approval, Payload payload) const {
  auto server = outlet_.dialer.dial(approval, payload);
  if (url().is_secure)
    outlet_.tls.connect(server->stream, approval.destination.host, deadline_after(connect_timeout));
  return server;
}

ExchangeResult Call::exchange_on(Connection& connection, const Approval& approval) {
  OutgoingRequest sent = outgoing_;
  if (connection.proxy_credential) address_to_proxy(sent, url(), *connection.proxy_credential);
  try {
    return exchange_messages(client_, request_, connection, sent);
  } catch (const Rejection&) {
    if (const Denial revoked = connection.watch.revocation())
      outlet_.dialer.deny(approval.destination, *revoked);
    throw;
  }
}

// A redirect goes back to the client, whose next request is judged like any other.
int Call::forward(ChosenBy chosen_by) {
  const Approval approval = outlet_.dialer.authorise(
      url().destination, chosen_by, find_field(request_.head.fields, "user-agent").value_or(""));
  const Payload payload = payload_of(target_, outgoing_);
  ConnectionPool& pool = target_.is_intercepted ? outlet_.shared_connections : own_connections_;
  std::string key =
      text("{} {} {}", approval.destination.show(), static_cast<int>(payload), static_cast<int>(chosen_by));
  std::unique_ptr<Connection> server = pool.take(key);
  std::optional<ExchangeResult> result;
  if (server) {
    outlet_.dialer.record(approval);
    try {
      result = exchange_on(*server, approval);
    } catch (const Unanswered&) {
      // The server may have closed the idle connection just as we used it.
      if (!is_safe_to_replay(request_)) throw;
    }
  }
  if (!result) {
    server = connect(approval, payload);
    result = exchange_on(*server, approval);
  }
  next_step_ = result->client;
  if (next_step_ == ExchangeResult::Client::upgrade) {
    own_connections_.clear();
    relay_upgraded(client_, *server, outgoing_.secrets);
  } else if (result->server_lifetime) {
    pool.keep(std::move(key), std::move(server), *result->server_lifetime);
  }
  return result->status;
}

WholeResponse Call::fetch(OutgoingRequest request, ChosenBy chosen_by) const {
  const auto server = connect(outlet_.dialer.authorise(url().destination, chosen_by),
                              url().is_secure ? Payload::opaque : Payload::http_upgrade);
  HttpFields& fields = request.head.fields;
  remove_fields(fields, {"accept-encoding", "connection", "upgrade", "range"});
  append(fields, HttpFields{{"Accept-Encoding", "identity"}, {"Connection", "close"}});
  const Deadline deadline = deadline_after(fetch_timeout);
  server->stream.send(serialize_head(request.head) + request.body, deadline);
  server->traffic.sent += request.body.size();
  return receive_whole(*server, request.head.method, deadline);
}

void Call::reply(const WholeResponse& response) {
  const bool keeps = request_.keeps_alive && request_.body.is_done() && request_.head.version >= http_1_1;
  const ResponseHead head{response.status,
                          response.status < 300 ? "OK" : "Refused",
                          http_1_1,
                          {{"Content-Type", response.content_type},
                           {"Content-Length", text("{}", response.body.size())},
                           {"Cache-Control", "no-store"},
                           {"Connection", keeps ? "keep-alive" : "close"}}};
  client_.send(serialize_head(head) + (method() == "HEAD" ? "" : response.body),
               deadline_after(body_timeout));
  next_step_ = keeps ? ExchangeResult::Client::keep : ExchangeResult::Client::close;
}

Stream& Call::take_over() {
  client_.send("HTTP/1.1 200 OK\r\n\r\n", deadline_after(head_timeout));
  next_step_ = ExchangeResult::Client::close;
  return client_;
}

}  // namespace hive
