#pragma once

#include "support/files.h"
#include "support/json_fwd.h"

namespace hive {

// What is wrong with an agent's report, by Hive's schema. Fields that it does not name are let be.
Strings report_faults(const Json& report);

// Each agent-report*.json at the top of the workspace or in .hive, with its faults, and its content if it has
// none. `held` is as from held_forms().
Json collect_reports(const Folder& workspace, const Strings& held);

}  // namespace hive
