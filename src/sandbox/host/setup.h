#pragma once

#include <functional>

#include "sandbox/host/exec_client.h"
#include "sandbox/host/sandbox.h"

namespace hive {

// These functions cover an environment's set-up.

[[nodiscard]] inline bool needs_setup(const Recipe& recipe) {
  return !recipe.init.empty() || !recipe.clis.empty();
}

// Returns NAME@VERSION for each of the environment's CLIs. Throws if one has no package to install.
Strings cli_packages(const Sandbox& sandbox);

// Installs the environment's CLIs and runs its init script, each through `run`, and announces each step.
void run_setup(const Sandbox& sandbox, const std::function<Outcome(const ExecRequest&)>& run);

}  // namespace hive
