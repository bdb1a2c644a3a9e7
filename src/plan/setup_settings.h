#pragma once

#include "plan/draft.h"
#include "plan/setup_files.h"

namespace hive {

// Plans the agent's copy of one settings file, and warns of each part of it that cannot work inside.
void plan_settings_copy(Draft& draft, SetupFiles& files, const SettingsFile& rules);

// Plans only what the launcher itself needs in that file, and nothing of the operator's.
void plan_clean_settings(Draft& draft, SetupFiles& files, const SettingsFile& rules);

}  // namespace hive
