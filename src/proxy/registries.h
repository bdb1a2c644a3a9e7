#pragma once

#include "plan/proxy_spec.h"

namespace hive {

// The hosts that the operator's package clients, or the image's, are set to use. Slow unless cached.
HostRules ask_for_registries(const ProxySpec& spec, const Environment& env);

// A rule for each URL in those lines of a client's answer that mention `lines`.
Strings registries_in(std::string_view answer, std::string_view lines);

}  // namespace hive
