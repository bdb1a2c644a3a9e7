#include "net/host_rule.h"

#include <arpa/inet.h>

#include <cstring>

#include "support/environment.h"
#include "support/error.h"
#include "support/units.h"

namespace hive {
namespace {

constexpr size_t v4_offset = 12;
constexpr std::array<std::uint8_t, v4_offset> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

}  // namespace

Port parse_port(std::string_view spelling) {
  return static_cast<Port>(parse_whole(spelling, 1, 65535));
}

std::optional<Address> Address::parse(std::string_view spelling) {
  if (spelling.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string whole = (mentions(spelling, ":") ? "" : "::ffff:") + std::string(spelling);
  Address address;
  if (!mentions(spelling, ":") && !mentions(spelling, ".")) return std::nullopt;
  if (::inet_pton(AF_INET6, whole.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return address;
}

Address Address::from_v4(std::uint32_t number) {
  Address address;
  std::ranges::copy(v4_prefix, address.bytes.begin());
  const std::uint32_t in_network_order = htonl(number);
  std::memcpy(&address.bytes[v4_offset], &in_network_order, sizeof in_network_order);
  return address;
}

std::uint32_t Address::v4_number() const {
  std::uint32_t in_network_order = 0;
  std::memcpy(&in_network_order, &bytes[v4_offset], sizeof in_network_order);
  return ntohl(in_network_order);
}

bool Address::is_v4() const {
  return std::equal(v4_prefix.begin(), v4_prefix.end(), bytes.begin());
}

bool Address::is_loopback() const {
  return is_v4() ? bytes[v4_offset] == 127 : *this == parse("::1");
}

bool Address::is_unspecified() const {
  return *this == Address{} || *this == parse("0.0.0.0");
}

std::optional<Endpoint> Endpoint::from_sockaddr(std::string_view bytes) {
  sockaddr_in v4{};
  sockaddr_in6 v6{};
  bytes.copy(reinterpret_cast<char*>(&v4), sizeof v4);
  bytes.copy(reinterpret_cast<char*>(&v6), sizeof v6);
  Endpoint endpoint{.port = ntohs(v4.sin_port)};
  if (v4.sin_family == AF_INET && bytes.size() >= sizeof v4) {
    endpoint.address = Address::from_v4(ntohl(v4.sin_addr.s_addr));
  } else if (v6.sin6_family == AF_INET6 && bytes.size() >= offsetof(sockaddr_in6, sin6_scope_id)) {
    std::memcpy(endpoint.address.bytes.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  } else {
    return std::nullopt;
  }
  return endpoint;
}

std::string Endpoint::to_sockaddr() const {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, &address.bytes[v4_offset], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes.data(), sizeof v6.sin6_addr);
  if (address.is_v4()) return {reinterpret_cast<const char*>(&v4), sizeof v4};
  return {reinterpret_cast<const char*>(&v6), sizeof v6};
}

std::string Address::show() const {
  std::array<char, INET6_ADDRSTRLEN> spelling{};
  ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes.at(is_v4() ? v4_offset : 0), spelling.data(),
              spelling.size());
  return spelling.data();
}

std::optional<AddressRange> AddressRange::parse(std::string_view spelling) {
  const size_t slash = spelling.find('/');
  const auto address = Address::parse(spelling.substr(0, slash));
  if (!address) return std::nullopt;
  if (slash == std::string_view::npos) return AddressRange{*address};
  const std::string_view digits = spelling.substr(slash + 1);
  const unsigned implied = mentions(spelling, ":") ? 0 : 96;
  const auto bits = whole_number<unsigned>(digits);
  if (!bits || *bits > 128 - implied) return std::nullopt;
  return AddressRange{*address, implied + *bits};
}

bool AddressRange::holds(const Address& address) const {
  if (address.is_v4() != first.is_v4()) return false;
  for (unsigned bit = 0; bit < prefix; ++bit) {
    if (((first.bytes.at(bit / 8) ^ address.bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

std::optional<std::string> normal_host_name(std::string_view spelling) {
  if (spelling.ends_with('.')) spelling.remove_suffix(1);
  const std::string name = lower(spelling);
  if (name.empty() || name.size() > 253 || name.starts_with('.') || name.ends_with('.') ||
      mentions(name, "..") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    return std::nullopt;
  }
  // getaddrinfo() reads spellings such as 127.1 and 0x7f000001 as addresses, so they must not pass as names.
  in_addr number{};
  if (::inet_aton(name.c_str(), &number) != 0) return std::nullopt;
  if (name.find_first_not_of("0123456789", name.rfind('.') + 1) == std::string::npos) return std::nullopt;
  return name;
}

HostRule HostRule::parse(std::string_view spelling) {
  const auto reject = [&] {
    fail(Status::usage,
         "'{}' is not a host rule; write example.com, *.example.com, example.com:8443, an address, a CIDR or "
         "@GROUP",
         spelling);
  };
  HostRule rule;
  rule.spelling = spelling;
  if (spelling.size() > 1 && spelling.starts_with('@') && is_command_name(spelling.substr(1))) return rule;
  std::string_view host = spelling;
  const size_t colon = host.rfind(':');
  if (mentions(host, "://")) reject();
  if (colon != std::string_view::npos && (host.find(':') == colon || host.substr(0, colon).ends_with(']'))) {
    rule.port = parse_port(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  rule.range = AddressRange::parse(host);
  if (rule.range) return rule;
  const bool wildcard = host.starts_with("*.");
  const auto name = normal_host_name(host.substr(wildcard ? 2 : 0));
  if (!name) reject();
  rule.name = (wildcard ? "." : "") + name.value_or("");
  return rule;
}

bool HostRule::covers(std::string_view host_name) const {
  return !name.empty() && (name.starts_with('.') ? host_name.ends_with(name) : host_name == name);
}

Strings spellings(const HostRules& rules) {
  Strings all;
  for (const HostRule& rule : rules) all.push_back(rule.spelling);
  return all;
}

}  // namespace hive
