#pragma once

#include "boundary/init_setup.h"

namespace hive {

// The life of a jail's first process, which builds the jail and then becomes its init.
//
// For the full tier, the caller must have created this process in new user and pid namespaces, and must pass
// the account that it has outside them. For the reduced tier it passes none.
void set_up_jail(const Channel& supervisor, std::optional<Account> account_to_map, InitMain run_init);

}  // namespace hive
