#pragma once

#include <string>

#include "plan/provider_settings.h"

// These steps lead a CLI to the providers that its user chose. In each, `proxy` is null in local mode, where
// the CLI reaches its provider by itself and holds its own keys.

namespace hive {

// Sets the variables and placeholders for the row's templates, and adds the routes and hosts to `proxy`.
void follow_providers(Draft& draft, ProxySpec* proxy);

// Makes a port of the host's loopback reachable at the same address inside, unless a rule denies it.
void forward_loopback_port(ProxySpec& proxy, Port port);

// custom_providers.cpp

// Follows the providers that the user defined, and sets <provider_json> and <provider_toml>. Returns the
// names of the row's endpoints whose place one of them takes.
Strings follow_custom_providers(Draft& draft, const ProviderSettings& found, ProxySpec* proxy);

// key_routes.cpp

// Gives the CLI a placeholder in the variable `name`, which the route exchanges for the key.
void hold_key(Draft& draft, KeyRoute& route, const std::string& name, const std::string& key);
// Has the proxy set this field in each request of the route.
void hold_header(KeyRoute& route, std::string_view name, std::string_view value);
// Returns the URL at which the CLI reaches the route. `source` names where the route's URL came from.
std::string add_route(Draft& draft, ProxySpec& proxy, KeyRoute route, std::string_view source);
// Lets the CLI reach the URL's host by itself.
void allow_url(ProxySpec& proxy, const std::string& spelling, std::string_view source);
// Gives the CLI a real credential, which its own sandbox then hides from commands.
void pass_credential(Draft& draft, const std::string& name, const std::string& value);

}  // namespace hive
