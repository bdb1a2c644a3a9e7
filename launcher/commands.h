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
Subcommand ps_command();
std::vector<Subcommand> grant_commands();
Subcommand why_command();
Subcommand diff_command();
Subcommand undo_command();
std::vector<Subcommand> sandbox_commands();
std::vector<Subcommand> sandbox_status_commands();
std::vector<Subcommand> sandbox_file_commands();
Subcommand sandbox_publish_command();
std::vector<Subcommand> snapshot_commands();
std::vector<Subcommand> shim_commands();
std::vector<Subcommand> apparmor_commands();
Subcommand trust_command();
Subcommand adopt_command();
std::vector<Subcommand> proxy_client_commands();
std::vector<Subcommand> sandbox_secret_commands();
Subcommand mcp_command();
Subcommand serve_command();
Subcommand kick_command();
Subcommand push_command();
std::vector<Subcommand> check_commands();

inline constexpr FlagSpec matrix_flag{"matrix", "FILE", "read this instead of the built-in backends.conf"};

inline constexpr FlagSpec config_flag{"config", "FILE",
                                      "read this instead of hive/launch.yaml in the config folder"};
inline constexpr FlagSpec json_flag{"json", "", "print JSON"};
// Returns the flags that `run` and `plan` share.
std::vector<FlagSpec> launch_flags();
// Returns the flags that say which sandbox is meant and how long it lives.
std::vector<FlagSpec> sandbox_flags();
// Returns the sandbox's flags and the policy's, for a command that may start a sandbox.
std::vector<FlagSpec> acquiring_flags();

// Returns a request with the policy, the environment and the words after `--`.
Request base_request(const Arguments& arguments);
// Builds the request for `run` or `plan`. `matrix` is filled in, and must outlive the result.
Request launch_request(const Arguments& arguments, Matrix& matrix);

}  // namespace hive
