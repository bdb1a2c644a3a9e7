#pragma once

#include "net/http.h"

namespace hive {

// Passes one request on to the sandbox that `name` stands for. That is PORT-SANDBOX, or the label of an
// environment's site. The connection cannot be used again.
void serve_site(int visitor, RequestHead head, const std::string& pending, const std::string& name);

}  // namespace hive
