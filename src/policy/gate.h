#pragma once

#include "policy/agents.h"

namespace hive {

// One reason why an agent may not be kicked.
struct GateWarning {
  std::string key;  // This is the config key that fixes it.
  std::string message;
};

GateWarning sandbox_is_off();
// Returns what is wrong with one agent's settings, given that the agent sandbox is on.
std::vector<GateWarning> gate_warnings(const AgentSettings& agent);

}  // namespace hive
