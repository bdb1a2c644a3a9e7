#pragma once

#include "kick/request.h"

namespace hive {

// Carries out a kick, from the clone to the pull request. It throws only if the kick is refused before it
// starts or its result cannot be stored. Otherwise the result says how it ended, even after SIGTERM, SIGINT
// or SIGHUP, and its field `exit_code` is the status to exit with.
Json run_kick(const KickRequest& kick);

// Starts the same in a process that outlives the caller, and returns the id as soon as the kick can be found,
// followed and cancelled. It throws if the kick is refused. `hive-launch kick --detach` prints this id.
std::string start_kick(const KickRequest& kick);

}  // namespace hive
