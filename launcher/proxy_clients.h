#pragma once

#include "net/host_rule.h"
#include "support/json_fwd.h"

namespace hive {

// From inside a boundary, posts a request to one of the proxy's own paths, and returns its answer.
std::string ask_proxy_for_text(Port port, const char* path, const Json& request);

}  // namespace hive
