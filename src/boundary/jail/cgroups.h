#pragma once

#include "plan/plan.h"

namespace hive {

// If the plan's cgroups lie in a scope of systemd's, this has that started with init in it. It is called
// outside the jail.
void move_into_scope(const Plan& plan, pid_t init);

// Creates the run's cgroups with their limits. Returns the open files through which a process joins them.
std::vector<Fd> create_cgroups(const Plan& plan);
// Makes the agent's cgroup the top of those that it sees, as in a container. The caller must own its user
// namespace.
void enter_cgroup_namespace(const std::vector<Fd>& member_files);
// The caller must have only one thread.
void join_cgroups(const std::vector<Fd>& member_files);

void remove_cgroups(const Plan& plan);

}  // namespace hive
