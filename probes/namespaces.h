#pragma once

#include "plan/machine.h"

namespace hive {

// Whether every step that bubblewrap needs works here.
Answer probe_user_namespaces(const Environment& env);

}  // namespace hive
