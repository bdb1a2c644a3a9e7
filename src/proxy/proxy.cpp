#include "proxy/proxy.h"

#include <sys/socket.h>

#include "net/sockets.h"
#include "proxy/registries.h"
#include "proxy/relay.h"

namespace hive {
namespace {

using namespace std::string_literals;

constexpr std::chrono::seconds head_limit{10};
constexpr std::chrono::seconds farewell_limit{1};
constexpr char socks_version = 5;

std::string socks_reply(char code) {
  return "\5"s + code + "\0\1\0\0\0\0\0\0"s;
}

std::string origin_target(const std::string& rest) {
  return rest.starts_with('/') ? rest : "/" + rest;
}

// An endpoint's error message may quote the key. Same length, so that the framing holds.
void blank_out_keys(std::string& piece, const Environment& keys) {
  for (const auto& entry : keys) {
    const std::string& key = entry.second;
    // A short dummy key, as local models take, would match ordinary text.
    if (key.size() >= 12) piece = replace_all(std::move(piece), key, std::string(key.size(), '*'));
  }
}

// The operator's proxy would serve whatever came next on the connection, unjudged. So it gets a request
// as such only if we can tell where that ends, and a tunnel otherwise.
Dialer::Use use_for(const RequestHead& head, const Url& url) {
  return url.is_secure || !head.body_size ? Dialer::Use::tunnel : Dialer::Use::plain_http;
}

void send_body_only(Stream& client, Connection& server, std::string pending, std::uint64_t size) {
  while (size > 0) {
    if (pending.empty()) pending = client.receive(deadline_after(connect_limit));
    pending.resize(std::min<std::uint64_t>(pending.size(), size));
    server.stream.send(pending, deadline_after(connect_limit));
    server.traffic.sent += pending.size();
    size -= std::exchange(pending, {}).size();
  }
}

void forward(Stream& client, Connection& server, const RequestHead& head, const Url& url,
             const std::string& pending, const Environment& keys = {}) {
  if (url.is_secure) server.stream.start_tls(url.destination.host, deadline_after(connect_limit));
  RelayOptions options;
  options.edit_response = [&, is_first = true](std::string& piece) mutable {
    if (std::exchange(is_first, false)) announce_close(piece);
    blank_out_keys(piece, keys);
    return !keys.empty();
  };
  if (const auto& lines = server.proxy_headers) {
    server.stream.send(forwarded_head(head, url.without_login(), url.authority, *lines),
                       deadline_after(connect_limit));
    send_body_only(client, server, pending, head.body_size.value_or(0));
    options.uploads = false;
  } else {
    options.to_server = forwarded_head(head, origin_target(url.rest), url.authority, "") + pending;
  }
  relay(client, server.stream, server.traffic, std::move(options));
}

}  // namespace

void turn_away(Stream& client, const Rejection& rejection) {
  const Deadline deadline = deadline_after(farewell_limit);
  client.send(rejection_response(rejection), deadline);
  client.end_output();
  // Closing with input unread would reset the connection, and the answer with it.
  while (Clock::now() < deadline) client.receive(deadline);
}

Proxy::Proxy(const ProxySpec& spec, Journal& journal, const Environment& env)
    : spec_(spec),
      journal_(journal),
      env_(env),
      rules_(spec,
             [this]() -> const HostRules& {
               std::call_once(asked_clients_, [this] { registries_ = ask_for_registries(spec_, env_); });
               return registries_;
             }),
      dialer_(rules_, journal, env) {}

Connection Proxy::dial(Destination destination, Dialer::Use use) {
  // A client that resolved the name itself hands us the address that we made up.
  if (const auto address = Address::parse(destination.host)) {
    destination.host = stand_ins_.name_at(*address).value_or(destination.host);
  }
  return dialer_.dial(destination, rules_.judge(destination), use);
}

void Proxy::serve_client(Stream& client) {
  const Deadline deadline = deadline_after(head_limit);
  bool speaks_http = true;
  try {
    std::string pending = client.receive(deadline);
    speaks_http = pending[0] != socks_version;
    if (!speaks_http) return serve_socks(client, std::move(pending), deadline);
    std::optional<RequestHead> head;
    while (!(head = take_request_head(pending))) pending += client.receive(deadline);
    serve_http(client, *head, std::move(pending));
  } catch (const Rejection& rejection) {
    if (speaks_http) return turn_away(client, rejection);
    client.send(socks_reply(rejection.http_status() == 403 ? '\2' : '\1'), deadline_after(farewell_limit));
  }
}

void Proxy::serve_socks(Stream& client, std::string pending, Deadline deadline) {
  const auto take = [&](size_t size) {
    while (pending.size() < size) pending += client.receive(deadline);
    std::string taken = pending.substr(0, size);
    pending.erase(0, size);
    return taken;
  };
  const auto take_byte = [&] { return static_cast<unsigned char>(take(1)[0]); };
  take(1);
  if (!mentions(take(take_byte()), "\0"s)) return client.send("\5\xff", deadline);
  client.send("\5\0"s, deadline);
  if (take(3) != "\5\1\0"s) return client.send(socks_reply('\7'), deadline);  // Only CONNECT.

  constexpr unsigned char by_name = 3;
  const unsigned char kind = take_byte();
  std::string host;
  if (kind == by_name) {
    host = take(take_byte());
  } else {
    Address address = Address::from_v4(0);
    const std::string bytes = take(kind == 1 ? 4 : address.bytes.size());
    std::ranges::copy_backward(bytes, address.bytes.end());
    host = address.show();
  }
  const unsigned high = take_byte();
  const auto destination = Destination::parse(text("[{}]:{}", host, high << 8 | take_byte()));
  if (!destination) throw Rejection(400, "not a host");
  Connection server = dial(*destination, Dialer::Use::tunnel);
  relay(client, server.stream, server.traffic, {pending, socks_reply('\0') + server.early_data});
}

void Proxy::serve_http(Stream& client, const RequestHead& head, std::string pending) {
  if (head.method == "CONNECT") {
    const auto destination = Destination::parse(head.target);
    if (!destination) throw Rejection(400, "CONNECT needs HOST:PORT");
    Connection server = dial(*destination, Dialer::Use::tunnel);
    client.send("HTTP/1.1 200 Connection established\r\n\r\n", deadline_after(head_limit));
    return relay(client, server.stream, server.traffic, {std::move(pending), server.early_data});
  }
  if (head.target.starts_with('/')) return serve_endpoint(client, head, head.target, pending);
  const auto url = Url::parse(head.target);
  if (!url) throw Rejection(400, "the request needs an http:// or https:// URL");
  // From a client that pays no heed to NO_PROXY.
  if (url->destination == Destination{"127.0.0.1", spec_.listener_port})
    return serve_endpoint(client, head, url->rest, pending);
  Connection server = dial(url->destination, use_for(head, *url));
  forward(client, server, head, *url, pending);
}

// The destination comes from the plan alone. A redirect goes back to the client, which has no key to follow
// it with.
void Proxy::serve_endpoint(Stream& client, RequestHead head, std::string_view path,
                           const std::string& pending) {
  const std::string_view first = path.substr(0, path.find_first_of("/?", 1));
  const auto route =
      std::ranges::find_if(spec_.routes, [&](const KeyRoute& known) { return first == "/" + known.name; });
  if (route == spec_.routes.end())
    throw Rejection(404, "this is a proxy; use it through HTTP_PROXY and HTTPS_PROXY");
  const std::string place = lower(path.substr(0, path.find('?')));
  // TRACE would echo the key, and dots could leave the endpoint's path.
  if (head.method == "TRACE" || mentions(place, "..") || mentions(place, "%2e") || mentions(place, "\\")) {
    throw Rejection(400, "this request cannot go to the model's endpoint");
  }
  Url url = Url::parse(route->url).value();
  url.rest += path.substr(first.size());
  Connection server = dialer_.dial(
      url.destination, rules_.judge_endpoint(url.destination, route->is_operators_own), use_for(head, url));
  insert_keys(head, route->keys);
  // Uncompressed, so that a quoted key can be seen and blanked out.
  std::erase_if(head.fields, [](const auto& field) { return lower(field.first) == "accept-encoding"; });
  if (!url.login.empty()) head.fields.emplace_back("Authorization", basic_credential(url.login));
  forward(client, server, head, url, pending, route->keys);
}

void Proxy::serve_stand_in(Stream& client) {
  std::string address(sizeof(sockaddr_in), '\0');
  auto size = static_cast<socklen_t>(address.size());
  check(::getsockname(client.fd(), reinterpret_cast<sockaddr*>(address.data()), &size),
        "ask what was dialled");
  const Endpoint dialled = Endpoint::from_sockaddr(address).value();
  try {
    const auto name = stand_ins_.name_at(dialled.address);
    if (!name) return client.reset_on_close();
    Connection server = dial({*name, dialled.port}, Dialer::Use::tunnel);
    relay(client, server.stream, server.traffic, {{}, server.early_data});
  } catch (const Rejection&) {
    client.reset_on_close();
  }
}

void Proxy::serve_host_port(Stream& client, Port port) {
  Fd socket = connect_to_loopback(port, connect_limit);
  if (!socket) return client.reset_on_close();
  Stream server(std::move(socket));
  relay(client, server, journal_.allowed(text("host port {}", port)));
}

std::string Proxy::answer_dns(std::string_view query) {
  return answer_query(query, [&](const std::string& name) -> std::optional<Address> {
    const Denial denial = rules_.judge({name, 0}).denial;
    if (!denial) return stand_ins_.address_for(name);
    journal_.denied(name, *denial);
    return std::nullopt;
  });
}

}  // namespace hive
