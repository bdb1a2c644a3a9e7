#pragma once

#include "sandbox/exec_request.h"
#include "sandbox/host/sandbox.h"

namespace hive {

// What an environment runs in its sandboxes.

[[nodiscard]] inline bool needs_setup(const Recipe& recipe) {
  return !recipe.init.empty() || !recipe.clis.empty();
}

// NAME@VERSION for each of its CLIs. Throws for one that cannot be installed.
Strings cli_packages(const Sandbox& sandbox);

// Installs its CLIs and runs its init script, with progress. `run` gives an errand's status.
void set_up(const Sandbox& sandbox, const std::function<int(const ExecRequest&)>& run);

// Begins the start command, and leaves it running.
ExecRequest start_request(const Sandbox& sandbox);

}  // namespace hive
