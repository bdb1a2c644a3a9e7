#include "api/access.h"

#include <openssl/crypto.h>

#include "net/url.h"

namespace hive {
namespace {

constexpr Port http_port = 80;

std::string host_name_of(const RequestHead& head) {
  const Strings hosts = field_items(head.fields, "host");
  const auto place = hosts.size() == 1 ? Destination::parse(hosts[0], http_port) : std::nullopt;
  if (!place) throw Rejection(400, "the request must have one Host header, with a name or an address");
  return place->host;
}

Strings tokens_in(const HttpFields& fields) {
  Strings tokens{find_field(fields, "x-api-key").value_or("")};
  const Strings login = split(find_field(fields, "authorization").value_or(""), ' ');
  if (login.size() == 2 && lower(login[0]) == "bearer") tokens.push_back(login[1]);
  // A browser can add no header to a WebSocket's request but this one.
  constexpr std::string_view prefix = "token.";
  for (const auto& protocol : split(find_field(fields, "sec-websocket-protocol").value_or(""), ',')) {
    if (!trim(protocol).starts_with(prefix)) continue;
    tokens.push_back(percent_decoded(trim(protocol).substr(prefix.size())));
    break;  // One request must not be able to try thousands.
  }
  return tokens;
}

}  // namespace

std::optional<std::string> site_name(const RequestHead& head, const ServerSettings& settings) {
  const std::string host = host_name_of(head);
  const std::string suffix = "." + settings.site_domain.substr(0, settings.site_domain.find(':'));
  if (contains(settings.hostnames, host) || !host.ends_with(suffix)) return std::nullopt;
  return host.substr(0, host.size() - suffix.size());
}

void check_host_and_origin(const RequestHead& head, const ServerSettings& settings) {
  // Anyone's DNS name can be made to lead here, and their pages would then count as ours. An address cannot.
  const std::string host = host_name_of(head);
  if (host != "localhost" && !Address::parse(host) && !contains(settings.hostnames, host))
    throw Rejection(403, text("this server is not known as {0}; start it with --hostname {0}", host));
  const std::string authority = lower(find_field(head.fields, "host").value_or(""));
  for (const auto& origin : field_items(head.fields, "origin")) {
    if (origin != "http://" + authority && origin != "https://" + authority)
      throw Rejection(403, "requests from other web pages are refused; call the API from a program");
  }
}

bool is_same_secret(std::string_view given, std::string_view secret) {
  return !secret.empty() && given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

bool has_server_token(const RequestHead& head, const ServerSettings& settings) {
  return std::ranges::any_of(tokens_in(head.fields),
                             [&](const std::string& token) { return is_same_secret(token, settings.token); });
}

}  // namespace hive
