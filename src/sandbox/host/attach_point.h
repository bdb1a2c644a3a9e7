#pragma once

#include <utility>

#include "plan/plan.h"
#include "sandbox/host/lease.h"

namespace hive {

// Prepares a running sandbox for an attached agent. Returns where the agent will run, and a socket that
// listens on the sandbox's loopback for the agent's own proxy. The lease must be for Lease::Use::agent.
std::pair<AttachPoint, Fd> open_attach_point(const Lease& lease);

}  // namespace hive
