#pragma once

#include "net/url.h"
#include "sandbox/host/sandbox.h"

namespace hive {

// One sandbox's port, under a host name.
struct Site {
  std::string sandbox;
  std::string owner;
  std::string label;
  Port port = 0;
  bool wakes = true;
};

// Whose address it is: an environment's, or one of its tenants'.
std::string site_owner(const SandboxRecord& record);
// Its slug, or an opaque label that stays the same for its environment and tenant.
std::string site_label(const Sandbox& sandbox);
// A port that depends on the label alone.
Port usual_port(const std::string& label);

// Serves until we are killed. A request goes to the site whose label begins its Host.
[[noreturn]] void serve_sites(const Fd& listener, const std::vector<Site>& sites);

}  // namespace hive
