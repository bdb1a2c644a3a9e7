#pragma once

#include "plan/machine.h"

namespace hive {

// Tells whether every step that bubblewrap takes works on this host.
Answer probe_user_namespaces(const Environment& env);

// Tells the same for the full jail, which takes those steps itself.
Answer probe_jail_namespaces();

}  // namespace hive
