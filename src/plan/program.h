#pragma once

#include "plan/plan.h"

namespace hive {

// Finds a backend's CLI on the PATH in `env`. It passes over wrappers that would only start us again.
std::optional<Path> find_cli(Machine& machine, const Backend& backend, const Environment& env);

// Makes the command start the CLI by its full path, if its name would lead to such a wrapper.
void pass_over_wrappers(Machine& machine, const Backend& backend, Command& command);

}  // namespace hive
