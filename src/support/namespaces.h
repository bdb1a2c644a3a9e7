#pragma once

#include <sys/types.h>

namespace hive {

// In a new user namespace: gives this process the ids that it had outside.
void map_own_account(uid_t uid, gid_t gid);

// In a new network namespace.
void raise_loopback();

}  // namespace hive
