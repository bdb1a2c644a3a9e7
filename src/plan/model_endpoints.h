#pragma once

#include <string>

#include "plan/credentials.h"
#include "plan/provider_settings.h"

// These steps lead a CLI to the providers that its user chose. In each, `proxy` is null in local mode, where
// the CLI reaches its provider by itself and holds its own keys.

namespace hive {

// Sets the variables and placeholders for the row's templates, and adds the keys and hosts to `proxy`.
void follow_providers(Draft& draft, ProxySpec* proxy);

// custom_providers.cpp

// Follows the providers that the user defined, and sets <provider_json> and <provider_toml>. Returns the
// names of the row's endpoints whose place one of them takes.
Strings follow_custom_providers(Draft& draft, const ProviderSettings& found, ProxySpec* proxy);

}  // namespace hive
