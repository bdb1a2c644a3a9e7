#pragma once

#include "plan/live_grants.h"
#include "support/files.h"

namespace hive {

// Copies the granted path into `folder`, which the agent can write, without what is hidden in it. It follows
// no link on either side. Throws if that is too much to hold in the agent's memory.
void copy_granted_path(const ReadGrant& grant, const Folder& folder);

}  // namespace hive
