#pragma once

#include "plan/live_grants.h"
#include "support/fd.h"

// These change what a running jail shows. They are called outside it, by the user who owns its namespaces, so
// that nothing inside needs to keep a capability. `namespaces` are its user and its mount namespace.
namespace hive {

void mount_in_jail(const std::vector<Fd>& namespaces, const ReadGrant& grant);
void unmount_in_jail(const std::vector<Fd>& namespaces, const ReadGrant& grant);

}  // namespace hive
