#pragma once

#include "plan/plan.h"
#include "policy/config.h"

namespace hive {

// `run --sandbox`: starts the request's agent in the named sandbox, with a proxy of its own that holds its
// keys.
int run_attached_agent(const std::string& name, const Flags& flags, Request request);

}  // namespace hive
