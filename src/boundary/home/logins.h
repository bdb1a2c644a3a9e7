#pragma once

#include "boundary/common/warden.h"
#include "plan/plan.h"

namespace hive {

// Keeps the operator logged in on both sides. Files are copied and not mounted, because CLIs replace
// them by rename, and because only a refreshed token may come back.
std::unique_ptr<Duty> share_logins(const BackendHome& home);

// `outside` with those values that `inside` refreshed. A value must exist in both, have one of the
// `names`, and be a number or look like a token: some CLIs run a command that stands in a key's place.
std::string with_refreshed_tokens(const std::string& outside, const std::string& inside,
                                  const Strings& names);

}  // namespace hive
