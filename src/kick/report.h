#pragma once

#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

// Lists what is wrong with an agent's report according to Hive's schema. Unknown fields are accepted.
Strings report_faults(const Json& report);

// Lists each agent-report*.json at the top of the workspace or in .hive, with its faults, or with its content
// if it has no faults. `held` must come from held_forms().
Json collect_reports(const Folder& workspace, const Strings& held);

}  // namespace hive
