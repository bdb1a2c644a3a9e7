#pragma once

#include <sys/types.h>

namespace hive {

// Gives this process the ids that it had outside its user namespace. The caller must have read those ids
// first, and must then have entered a new user namespace.
void map_own_account(uid_t uid, gid_t gid);

// Brings the loopback interface up. The caller must have entered a new network namespace.
void raise_loopback();

}  // namespace hive
