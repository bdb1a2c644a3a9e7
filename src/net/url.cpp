#include "net/url.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/text.h"

namespace hive {

std::optional<Destination> Destination::parse(std::string_view authority, std::optional<Port> default_port) {
  const size_t colon = authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  const Port port =
      (colon == std::string_view::npos ? default_port : whole_number<Port>(authority.substr(colon + 1)))
          .value_or(0);
  if (port == 0) return std::nullopt;
  std::string_view host = authority.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (const auto address = Address::parse(host)) return Destination{address->show(), port};
  if (const auto name = normal_host_name(host)) return Destination{*name, port};
  return std::nullopt;
}

std::string Destination::show() const {
  return mentions(host, ":") ? text("[{}]:{}", host, port) : text("{}:{}", host, port);
}

bool Destination::is_loopback() const {
  const auto address = Address::parse(host);
  return host == "localhost" || (address && address->is_loopback());
}

std::optional<Url> Url::parse(std::string_view spelling) {
  const size_t scheme_end = spelling.find("://");
  const std::string scheme = lower(spelling.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "http" && scheme != "https") ||
      std::ranges::any_of(spelling, [](unsigned char c) { return c <= ' '; })) {
    return std::nullopt;
  }
  spelling.remove_prefix(scheme_end + 3);
  std::string_view authority = spelling.substr(0, spelling.find_first_of("/?#"));
  Url url{.is_secure = scheme == "https", .rest = std::string(spelling.substr(authority.size()))};
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.login = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const auto destination = Destination::parse(authority, url.is_secure ? 443 : 80);
  if (!destination) return std::nullopt;
  url.authority = authority;
  url.destination = *destination;
  return url;
}

std::string Url::without_login() const {
  return origin() + rest;
}

std::string Url::origin() const {
  return text("{}://{}", is_secure ? "https" : "http", authority);
}

std::string basic_credential(std::string_view login) {
  return "Basic " + base64(percent_decoded(login));
}

std::string percent_decoded(std::string_view spelling) {
  std::string plain;
  for (size_t i = 0; i < spelling.size(); ++i) {
    auto byte = static_cast<unsigned char>(spelling[i]);
    if (byte == '%' && i + 2 < spelling.size() &&
        std::from_chars(&spelling[i + 1], &spelling[i + 2] + 1, byte, 16).ec == std::errc())
      i += 2;
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::string percent_encoded(std::string_view value) {
  std::string spelled;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    spelled +=
        std::isalnum(byte) != 0 || mentions("-._~", {&c, 1}) ? std::string(1, c) : text("%{:02X}", byte);
  }
  return spelled;
}

}  // namespace hive
