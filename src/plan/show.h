#pragma once

#include "plan/plan.h"

namespace hive {

// None of these shows a secret's value.
std::string plan_as_text(const Plan& whole);
std::string plan_as_json(const Plan& plan);
// This leaves out the arguments and variables, since a prompt or a command may hold a secret.
std::string plan_as_log_line(const Plan& plan);
// Returns the `run` command line that makes the same plan from any folder. The request must have a backend.
std::string plan_as_shell(const Plan& plan, const Request& request);

}  // namespace hive
