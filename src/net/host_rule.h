#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hive {

using Port = std::uint16_t;
Port parse_port(std::string_view spelling);

// An IP address. An IPv4 address is held in its IPv6-mapped form, so that each address has one value.
struct Address {
  std::array<std::uint8_t, 16> bytes{};

  static std::optional<Address> parse(std::string_view spelling);
  static Address from_v4(std::uint32_t number);
  [[nodiscard]] bool is_v4() const;
  // Returns the last four bytes as a number.
  [[nodiscard]] std::uint32_t v4_number() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_unspecified() const;
  [[nodiscard]] std::string show() const;
  auto operator<=>(const Address&) const = default;
};

struct Endpoint {
  Address address;
  Port port = 0;

  // Returns nothing unless the bytes are a whole sockaddr_in or sockaddr_in6.
  static std::optional<Endpoint> from_sockaddr(std::string_view bytes);
  [[nodiscard]] std::string to_sockaddr() const;
  auto operator<=>(const Endpoint&) const = default;
};

struct AddressRange {
  Address first;
  unsigned prefix = 128;

  // Reads ADDRESS or ADDRESS/BITS. The prefix of an IPv4 range includes the 96 bits of its mapped form.
  static std::optional<AddressRange> parse(std::string_view spelling);
  [[nodiscard]] bool holds(const Address& address) const;
};

// Returns the name in lower case and without a final dot. Returns nothing if it is not a DNS name, or if a
// resolver could read it as an address.
std::optional<std::string> normal_host_name(std::string_view spelling);

// A rule is NAME, *.SUFFIX, ADDRESS or CIDR, each with an optional :PORT. An IPv6 address that has a port is
// written in brackets. @GROUP covers nothing until the plan has put the group's hosts in its place.
struct HostRule {
  std::string spelling;
  std::string name;  // For *.SUFFIX, this is the suffix with its leading dot.
  std::optional<AddressRange> range;
  std::optional<Port> port;

  static HostRule parse(std::string_view spelling);
  [[nodiscard]] bool covers(std::string_view host_name) const;
  [[nodiscard]] bool covers(const Address& address) const { return range && range->holds(address); }
  [[nodiscard]] bool covers_port(Port wanted) const { return !port || port == wanted; }
};
using HostRules = std::vector<HostRule>;

std::vector<std::string> spellings(const HostRules& rules);

}  // namespace hive
