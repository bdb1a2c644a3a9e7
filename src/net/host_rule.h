#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hive {

using Port = std::uint16_t;
Port parse_port(std::string_view spelling);

// An IPv6 address. IPv4 ones are held in their mapped form, so that each has one spelling.
struct Address {
  std::array<std::uint8_t, 16> bytes{};

  static std::optional<Address> parse(std::string_view spelling);
  static Address from_v4(std::uint32_t number);
  [[nodiscard]] bool is_v4() const;
  // The last four bytes.
  [[nodiscard]] std::uint32_t v4_number() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_unspecified() const;
  [[nodiscard]] std::string show() const;
  auto operator<=>(const Address&) const = default;
};

struct Endpoint {
  Address address;
  Port port = 0;

  // None unless the bytes are a whole sockaddr_in or sockaddr_in6.
  static std::optional<Endpoint> from_sockaddr(std::string_view bytes);
  [[nodiscard]] std::string to_sockaddr() const;
  auto operator<=>(const Endpoint&) const = default;
};

struct AddressRange {
  Address first;
  unsigned prefix = 128;

  // ADDRESS or ADDRESS/BITS.
  static std::optional<AddressRange> parse(std::string_view spelling);
  [[nodiscard]] bool holds(const Address& address) const;
};

// Lower case, without a final dot. None unless it is a DNS name that no resolver would read as a number.
std::optional<std::string> normal_host_name(std::string_view spelling);

// NAME, *.SUFFIX, ADDRESS or CIDR, each with an optional :PORT. IPv6 with a port goes in brackets.
struct HostRule {
  std::string spelling;
  std::string name;  // For *.SUFFIX, the suffix with its dot.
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
