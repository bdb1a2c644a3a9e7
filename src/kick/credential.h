#pragma once

#include "kick/request.h"

namespace hive {

// These return why the kick's backend would have no credential, with the fix. They return nothing if it has
// one, may have one, or needs none.
std::optional<std::string> missing_credential(const KickRequest& kick, const Plan& plan);
std::optional<std::string> missing_job_credential(const KickRequest& kick);

}  // namespace hive
