#pragma once

#include "plan/machine.h"

namespace hive {

// Whether every step that bubblewrap needs works here.
Answer probe_user_namespaces(const Environment& env);

// The same for the full jail, which takes those steps itself.
Answer probe_jail_namespaces();

}  // namespace hive
