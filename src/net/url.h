#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/host_rule.h"

namespace hive {

// A host and a port. The host is spelled as normal_host_name() or Address::show() spells it, so that equal
// destinations compare equal.
struct Destination {
  std::string host;
  Port port = 0;

  // Reads HOST, HOST:PORT or [ADDRESS]:PORT. The port may be missing only if there is a default.
  static std::optional<Destination> parse(std::string_view authority, std::optional<Port> default_port = {});
  [[nodiscard]] std::string show() const;
  // Tells this by the spelling alone, and looks up no name.
  [[nodiscard]] bool is_loopback() const;
  auto operator<=>(const Destination&) const = default;
};

// An http or https URL.
struct Url {
  bool is_secure = false;
  std::string login;  // This is USER:PASSWORD, still percent-encoded.
  std::string authority;
  Destination destination;
  std::string rest;  // This is the path and the query.

  static std::optional<Url> parse(std::string_view spelling);
  [[nodiscard]] std::string without_login() const;
  [[nodiscard]] std::string origin() const;
};

// Returns the value of an Authorization field for a URL's login.
std::string basic_credential(std::string_view login);

std::string percent_decoded(std::string_view spelling);
std::string percent_encoded(std::string_view value);

}  // namespace hive
