#include "proxy/outgoing_request.h"

#include <algorithm>

#include "policy/secrets.h"

namespace hive {
namespace {

Target route_target(const RequestHead& head, std::string_view path, const ProxySpec& spec) {
  const std::string_view first = path.substr(0, path.find_first_of("/?", 1));
  const auto route =
      std::ranges::find_if(spec.routes, [&](const KeyRoute& known) { return first == "/" + known.name; });
  if (route == spec.routes.end())
    throw Rejection(404, "this is a proxy; use it through HTTP_PROXY and HTTPS_PROXY");
  const std::string place = lower(path.substr(0, path.find('?')));
  // TRACE would echo the key, and dots could lead out of the endpoint's path.
  if (lower(head.method) == "trace" || mentions(place, "..") || mentions(place, "%2e") ||
      mentions(place, "\\")) {
    throw Rejection(400, "this request cannot go to the model's endpoint");
  }
  Url url = Url::parse(route->url).value();
  url.rest += path.substr(first.size());
  return {std::move(url), &*route};
}

// Returns the protocols that the server is offered. A model's endpoint is offered only WebSocket, because
// after a switch to HTTP/2 the agent could send requests that we do not see.
std::optional<std::string> offered_upgrade(const RequestHead& head, const Target& target) {
  if (head.version < http_1_1) return std::nullopt;
  if (target.route == nullptr) return find_field(head.fields, "upgrade");
  if (!contains(field_items(head.fields, "upgrade"), "websocket")) return std::nullopt;
  return "websocket";
}

std::string without_scheme(const std::string& credential) {
  return credential.substr(credential.find(' ') + 1);
}

}  // namespace

Target find_target(const RequestHead& head, const ProxySpec& spec) {
  if (head.target.starts_with('/')) return route_target(head, head.target, spec);
  auto url = Url::parse(head.target);
  if (!url) throw Rejection(400, "the request needs an http:// or https:// URL");
  // A client that ignores NO_PROXY asks the proxy for the proxy's own address.
  if (url->destination == Destination{"127.0.0.1", spec.listener_port})
    return route_target(head, url->rest, spec);
  return {std::move(*url)};
}

OutgoingRequest prepare_request(const HttpRequest& request, const Target& target) {
  const RequestHead& original = request.head;
  const Url& url = target.url;
  OutgoingRequest outgoing{
      {original.method, url.rest.starts_with('/') ? url.rest : "/" + url.rest, http_1_1, original.fields}};
  HttpFields& fields = outgoing.head.fields;
  remove_hop_by_hop_fields(fields);
  remove_fields(fields, {"host", "content-length"});
  if (original.version < http_1_1) remove_fields(fields, {"expect"});
  fields.emplace(fields.begin(), "Host", url.authority);

  if (const auto length = request.body.declared_length())
    fields.emplace_back("Content-Length", text("{}", *length));
  if (request.body.framing() == Framing::chunked) fields.emplace_back("Transfer-Encoding", "chunked");

  // A server that expects no body with this method may leave it unread, and take it for the next request.
  static const Strings methods_with_body{"POST", "PUT", "PATCH"};
  outgoing.keeps_alive =
      request.body.framing() == Framing::no_body || contains(methods_with_body, original.method);
  Strings options;
  if (!outgoing.keeps_alive) {
    options.emplace_back("close");
  } else if (const auto protocols = offered_upgrade(original, target)) {
    outgoing.asks_for_upgrade = true;
    fields.emplace_back("Upgrade", *protocols);
    options.emplace_back("Upgrade");
    // An upgrade to HTTP/2 needs this field, which `Connection` names and which was therefore removed.
    if (const auto settings = find_field(original.fields, "http2-settings")) {
      remove_fields(fields, {"http2-settings"});
      fields.emplace_back("HTTP2-Settings", *settings);
      options.emplace_back("HTTP2-Settings");
    }
  }
  if (contains(field_items(original.fields, "te"), "trailers")) {
    fields.emplace_back("TE", "trailers");
    options.emplace_back("TE");
  }
  if (!options.empty()) fields.emplace_back("Connection", join(options, ", "));
  return outgoing;
}

void insert_keys(RequestHead& head, const StringMap& keys) {
  static const Strings carriers{"authorization", "x-api-key", "x-goog-api-key", "api-key"};
  for (auto& [name, value] : head.fields) {
    if (!contains(carriers, lower(name))) continue;
    for (const auto& [placeholder, key] : keys) {
      if (value == placeholder || value == "Bearer " + placeholder)
        value = replace_all(value, placeholder, key);
    }
  }
}

void add_credential(OutgoingRequest& request, const Target& target) {
  if (target.route == nullptr) return;
  HttpFields& fields = request.head.fields;
  insert_keys(request.head, target.route->keys);
  for (const auto& entry : target.route->keys) request.secrets.push_back(entry.second);
  for (const auto& header : target.route->headers) {
    std::erase_if(fields, [&](const auto& field) { return lower(field.first) == lower(header.first); });
    fields.emplace_back(header.first, header.second);
    if (is_secret(replace_all(header.first, "-", "_"), header.second) ||
        lower(header.first) == "authorization")
      request.secrets.push_back(without_scheme(header.second));
  }
  if (const std::string& login = target.url.login; !login.empty()) {
    const std::string credential = basic_credential(login);
    fields.emplace_back("Authorization", credential);
    request.secrets.push_back(without_scheme(credential));
    request.secrets.push_back(percent_decoded(login.substr(login.find(':') + 1)));
  }
  if (request.secrets.empty()) return;
  // A secret could not be found in a compressed response, or in one that is fetched a few bytes at a time.
  remove_fields(fields, {"accept-encoding", "sec-websocket-extensions", "range", "if-range"});
  fields.emplace_back("Accept-Encoding", "identity");
  request.needs_readable_response = true;
}

void address_to_proxy(OutgoingRequest& request, const Url& url, const std::string& credential) {
  request.head.target = url.without_login();
  if (credential.empty()) return;
  request.head.fields.emplace_back("Proxy-Authorization", credential);
  // A proxy's error page may quote the request.
  request.secrets.push_back(without_scheme(credential));
}

HttpFields forwarded_trailers(HttpFields trailers) {
  remove_hop_by_hop_fields(trailers);
  remove_fields(trailers, {"host", "content-length", "authorization", "expect", "range", "accept-encoding"});
  return trailers;
}

}  // namespace hive
