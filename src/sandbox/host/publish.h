#pragma once

#include "net/http.h"
#include "net/url.h"
#include "sandbox/host/lease.h"

namespace hive {

// A site is one port of its owner's sandboxes, published under a host name.
struct Site {
  std::string sandbox;  // This one is preferred to the owner's others.
  std::string owner;
  std::string label;
  Port port = 0;
  bool wakes = true;
  bool is_pinned = false;  // No other sandbox serves the site for as long as the preferred one exists.
};

// Identifies who owns the address: an environment, one of its tenants, or a sandbox without an environment.
std::string site_owner(const SandboxRecord& record);
// A private sandbox serves its owner's address only if the operator publishes it by name.
void keep_private(const SandboxRecord& record);
bool is_private(const SandboxRecord& record);
// Chooses among the owner's sandboxes: a running one first, then the preferred one, then the last one used.
std::optional<SandboxRecord> sandbox_for_site(const Site& site);
// Returns the first label of the host name. That is the slug, or else an opaque label that stays the same for
// the same owner.
std::string site_label(const Sandbox& sandbox);
// Returns the default port, which depends only on the label.
Port usual_port(const std::string& label);

// These pass one request on to a server in a sandbox, and its answer back. `pending` holds what was read
// after the head. Without an answer, they throw.
void visit_port(int visitor, const RequestHead& head, const std::string& pending, Lease& lease, Port port);
void visit_site(int visitor, const RequestHead& head, const std::string& pending, const Site& site);

// Serves until the process is killed. Each request goes to the site whose label starts its Host header.
[[noreturn]] void serve_sites(const Fd& listener, const std::vector<Site>& sites);

}  // namespace hive
