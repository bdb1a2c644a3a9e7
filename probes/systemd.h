#pragma once

#include "plan/machine.h"

namespace hive {

struct SystemdManager {
  Path busctl;
  Path bus;
  // This is the manager's own cgroup, from the top of the hierarchy. Root's manager has the top itself.
  Path cgroup;
};

// Returns this user's manager, if it can be asked.
std::optional<SystemdManager> find_manager(const Environment& env);

// Moves a process into a new scope whose cgroup is delegated to us. It returns once the process is there, and
// otherwise throws.
void start_scope(const ScopeRequest& request, const std::string& name, pid_t process);
Answer try_scope(const ScopeRequest& request);

}  // namespace hive
