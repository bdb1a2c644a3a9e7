#pragma once

#include "launcher/arguments.h"
#include "plan/plan.h"

namespace hive {

Subcommand run_command();
Subcommand plan_command();
Subcommand exec_command();
Subcommand container_init_command();
Subcommand matrix_command();
Subcommand doctor_command();
Subcommand verify_command();
Subcommand guard_command();
Subcommand log_command();

inline constexpr FlagSpec matrix_flag{"matrix", "FILE", "read this instead of the built-in backends.conf"};

// The policy, the environment, and the words after `--`.
Request base_request(const Arguments& arguments);
// For `run` and `plan`. `matrix` is filled in, and must outlive the result.
Request launch_request(const Arguments& arguments, Matrix& matrix);

}  // namespace hive
