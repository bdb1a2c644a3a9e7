#pragma once

#include "home/agent_home.h"

namespace hive {

// Brings the agent's settings file at `place` in line with the plan.
void copy_settings(const Plan& plan, AgentHome& home, const Path& place, const SettingsCopy& copy);

}  // namespace hive
