#pragma once

#include "plan/plan.h"
#include "push/github.h"

namespace hive {

// One kick, checked and spelled out. Making it starts nothing and writes nothing.
struct Order {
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
};

// `command` runs in place of a backend.
Order make_order(const std::string& agent, const Flags& flags, const Strings& command);
// The agent's policy, before any flag but those given.
Policy kick_policy(const Config& config, const AgentSettings& agent, Flags flags);

}  // namespace hive
