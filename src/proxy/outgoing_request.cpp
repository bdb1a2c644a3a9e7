#include "proxy/outgoing_request.h"

#include <algorithm>

#include "policy/secrets.h"
#include "proxy/scopes.h"

namespace hive {
namespace {

Target route_target(std::string_view path, const ProxySpec& spec) {
  const std::string_view first = path.substr(0, path.find_first_of("/?", 1));
  const auto route = std::ranges::find_if(spec.credentials, [&](const Credential& known) {
    return !known.route.empty() && first == "/" + known.route;
  });
  if (route == spec.credentials.end())
    throw Rejection(404, "this is a proxy; use it through HTTP_PROXY and HTTPS_PROXY");
  Url url = Url::parse(route->scopes.at(0).url).value();
  url.rest += path.substr(first.size());
  std::ignore = plain_path(url);
  return {std::move(url), &*route, true};
}

// Returns the protocols that the server is offered. A host that gets a credential is offered only WebSocket,
// because after a switch to HTTP/2 the agent could send requests that we do not see.
std::optional<std::string> offered_upgrade(const RequestHead& head, const Target& target) {
  if (head.version < http_1_1) return std::nullopt;
  if (!target.is_intercepted) return find_field(head.fields, "upgrade");
  if (!contains(field_items(head.fields, "upgrade"), "websocket")) return std::nullopt;
  return "websocket";
}

std::string without_scheme(const std::string& credential) {
  return credential.substr(credential.find(' ') + 1);
}

}  // namespace

Target find_target(const RequestHead& head, const ProxySpec& spec) {
  if (head.target.starts_with('/')) return route_target(head.target, spec);
  auto url = Url::parse(head.target);
  if (!url) throw Rejection(400, "the request needs an http:// or https:// URL");
  // A client that ignores NO_PROXY asks the proxy for the proxy's own address.
  if (url->destination == Destination{"127.0.0.1", spec.listener_port}) return route_target(url->rest, spec);
  return {std::move(*url)};
}

Target target_at(const RequestHead& head, const Url& origin) {
  const auto whole = Url::parse(head.target);
  if (!head.target.starts_with('/') && !(whole && has_same_origin(*whole, origin)))
    throw Rejection(400, text("this connection is only for {}", origin.origin()));
  Url url = origin;
  url.rest = whole ? whole->rest : head.target;
  return {std::move(url), nullptr, true};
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

void set_credential_field(OutgoingRequest& request, const std::string& name, const std::string& value) {
  remove_fields(request.head.fields, {name});
  request.head.fields.emplace_back(name, value);
  if (lower(name) != "authorization" && !is_secret(replace_all(name, "-", "_"), value)) return;
  request.secrets.push_back(without_scheme(value));
  if (!value.starts_with("Basic ")) return;
  const std::string login = from_base64(without_scheme(value));
  // A token may stand in place of the user.
  const std::string password = login.substr(login.find(':') + 1);
  request.secrets.push_back(password.empty() || password == "x-oauth-basic" ? login.substr(0, login.find(':'))
                                                                            : password);
  // This is how an .npmrc spells it.
  request.secrets.push_back(base64(request.secrets.back()));
}

void protect_secrets(OutgoingRequest& request) {
  HttpFields& fields = request.head.fields;
  remove_fields(fields, {"x-http-method-override", "x-http-method", "x-method-override", "x-original-url",
                         "x-rewrite-url", "x-forwarded-host"});
  if (request.secrets.empty()) return;
  // A secret could not be found in a compressed response, or in one that is fetched a few bytes at a time.
  remove_fields(fields, {"accept-encoding", "sec-websocket-extensions", "range", "if-range"});
  fields.emplace_back("Accept-Encoding", "identity");
  request.needs_readable_response = true;
}

void replace_body(OutgoingRequest& request, std::string body) {
  remove_fields(request.head.fields, {"content-length", "transfer-encoding", "content-encoding", "expect"});
  request.head.fields.emplace_back("Content-Length", text("{}", body.size()));
  request.body = std::move(body);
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
