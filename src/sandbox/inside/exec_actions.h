#pragma once

#include "sandbox/exec_request.h"

namespace hive {

// Does what the request asks for, on the standard descriptors. The caller must be a process of its own inside
// the sandbox, because a command replaces that process, and because no path in the request is checked.
void execute_request(const ExecRequest& request);

}  // namespace hive
