#pragma once

#include "net/host_rule.h"

namespace hive {

// A host and a port. The host is a normal name, or an address as Address::show() spells it.
struct Destination {
  std::string host;
  Port port = 0;

  // HOST, HOST:PORT or [ADDRESS]:PORT. Without a default, the port must be there.
  static std::optional<Destination> parse(std::string_view authority, std::optional<Port> default_port = {});
  [[nodiscard]] std::string show() const;
  auto operator<=>(const Destination&) const = default;
};

// An http or https URL.
struct Url {
  bool is_secure = false;
  std::string login;  // USER:PASSWORD, still percent-encoded.
  std::string authority;
  Destination destination;
  std::string rest;  // The path and the query.

  static std::optional<Url> parse(std::string_view spelling);
  [[nodiscard]] std::string without_login() const;
};

std::string percent_decoded(std::string_view spelling);
std::string percent_encoded(std::string_view value);

}  // namespace hive
