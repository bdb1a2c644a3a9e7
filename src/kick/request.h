#pragma once

#include "matrix/kicks.h"
#include "plan/plan.h"
#include "push/github.h"

namespace hive {

// Everything about one kick, validated. Making it starts nothing and writes nothing.
struct KickRequest {
  AgentSettings agent;
  Runtime runtime = Runtime::podman;
  std::string id;
  Remote remote;
  std::optional<std::string> ref;
  std::string branch;
  std::string prompt;
  std::unique_ptr<Matrix> matrix;
  Request request;
  std::optional<GitHub> github;
  // These are the backend's, without what the user has turned off. A plain command has none.
  KickRules rules;
};

// If `command` is given without a --backend, it runs in place of a backend.
KickRequest make_kick_request(const std::string& agent, const Flags& flags, const Strings& command);
// Returns the agent's policy. The given flags outrank its settings.
Policy kick_policy(const Config& config, const AgentSettings& agent, Flags flags);

}  // namespace hive
