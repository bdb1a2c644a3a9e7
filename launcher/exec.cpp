#include "launcher/commands.h"
#include "run/launch.h"

namespace hive {
namespace {

int execute(const Arguments& arguments) {
  if (arguments.rest.empty())
    fail(Status::usage, "name a command after --, as in `hive-launch exec -- make test`");
  const Mode mode = mode_names.parse(arguments.value("mode").value_or("auto"));
  if (mode == Mode::local)
    fail(Status::usage, "a plain command has no sandbox of its own; use --mode jail or container");
  Request request = base_request(arguments);
  request.mode = mode;
  const auto backend = arguments.value("backend");
  const Matrix matrix = backend ? load_with_backend(request.policy.matrix_file, *backend)
                                : load_common(request.policy.matrix_file);
  if (backend) request.backend = &matrix.at(*backend);
  request.runs_other_command = true;
  request.matrix = &matrix;
  return exit_status(launch(request));
}

}  // namespace

Subcommand exec_command() {
  std::vector<FlagSpec> flags{{"mode", "MODE", "auto (default), jail or container"},
                              {"backend", "B", "give the command this backend's home, hosts and keys"}};
  append(flags, policy_flags());
  return {.name = "exec",
          .usage = "[OPTIONS] -- COMMAND...",
          .summary = "run any command inside a boundary",
          .takes_rest = true,
          .flags = flags,
          .run = execute};
}

Subcommand container_init_command() {
  return {.name = "container-init",
          .run = [](const Arguments& /*arguments*/) { return run_container_init(); }};
}

}  // namespace hive
