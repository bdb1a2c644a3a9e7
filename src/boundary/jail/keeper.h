#pragma once

#include "ipc/channel.h"
#include "plan/machine.h"

namespace hive {

// The life of a jail's first process: it gets the job from the supervisor, builds the jail and keeps the
// agent.

// In new user and pid namespaces, which it maps to the operator's account.
int keep_full_jail(const Channel& supervisor, Account account);
int keep_reduced_jail(const Channel& supervisor);

}  // namespace hive
