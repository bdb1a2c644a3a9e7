#pragma once

#include <string>

#include "net/url.h"
#include "plan/plan.h"

namespace hive {

// Returns the plan without what must stay outside the boundary: all of the proxy's spec but its listeners
// (the routes hold the real keys), the engine's command line and environment, the files that are written on
// the host, and the names of the variables that were dropped.
Plan plan_for_init(Plan plan);

// Returns the plan with every secret replaced by "[hidden]", and every file's content by its size.
Plan plan_for_display(Plan plan);

// Returns the scheme, host and port, which are the parts of a URL that cannot hold a token.
std::string origin_of(const Url& url);

}  // namespace hive
