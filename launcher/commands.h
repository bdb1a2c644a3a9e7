#pragma once

#include "launcher/arguments.h"
#include "plan/plan.h"

namespace hive {

Subcommand run_command();
Subcommand plan_command();
Subcommand matrix_command();
Subcommand doctor_command();
Subcommand verify_command();

inline constexpr FlagSpec matrix_flag{"matrix", "FILE", "read this instead of the built-in backends.conf"};

// What `run` and `plan` share.
std::vector<FlagSpec> launch_flags();
// `matrix` is filled in, and must outlive the result.
Request launch_request(const Arguments& arguments, Matrix& matrix);

}  // namespace hive
