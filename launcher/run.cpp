#include "launcher/commands.h"
#include "run/launch.h"
#include "sandbox/host/attached_agent.h"

namespace hive {
namespace {

int run(const Arguments& arguments) {
  Matrix matrix;
  const Request request = launch_request(arguments, matrix);
  if (const auto name = arguments.value("sandbox")) {
    Flags flags = arguments.flags;
    if (request.mode == Mode::jail || request.mode == Mode::container)
      flags.emplace("provider", Strings{mode_names.name(request.mode)});
    return run_attached_agent(*name, flags, request);
  }
  for (const FlagSpec& flag : sandbox_flags()) {
    if (arguments.has(flag.name))
      fail(Status::usage, "--{} is for a named sandbox; add --sandbox NAME", flag.name);
  }
  return exit_status(launch(request));
}

}  // namespace

std::vector<FlagSpec> launch_flags() {
  std::vector<FlagSpec> flags{{"prompt", "TEXT", "do this one task and exit"},
                              {"model", "M", "the model to use"}};
  append(flags, policy_flags());
  return flags;
}

Request base_request(const Arguments& arguments) {
  const Environment env = current_environment();
  Request request = new_request(load_policy(arguments.flags, env, current_folder(env)));
  request.args = arguments.rest;
  return request;
}

Request launch_request(const Arguments& arguments, Matrix& matrix) {
  Request request = base_request(arguments);
  request.matrix = &matrix;
  request.prompt = arguments.value("prompt");
  request.model = arguments.value("model");
  matrix =
      load_with_backend(request.policy.matrix_file, arguments.operands.empty() ? "" : arguments.operands[0]);

  Strings operands = arguments.operands;
  if (operands.empty() || (operands.size() == 1 && contains(mode_names.all(), operands[0]))) {
    const auto preset = lookup(request.env, "AGENT_BACKEND");
    if (!preset) fail(Status::usage, "name a backend, or set AGENT_BACKEND: {}", join(matrix.names(), ", "));
    operands.insert(operands.begin(), *preset);
  }
  request.backend = &matrix.at(operands[0]);
  if (operands.size() > 1) request.mode = mode_names.parse(operands[1]);
  return request;
}

Subcommand run_command() {
  std::vector<FlagSpec> flags = launch_flags();
  flags.push_back({"sandbox", "NAME", "start it in this named sandbox"});
  append(flags, sandbox_flags());
  return {.name = "run",
          .usage = "BACKEND [auto|container|jail|local] [OPTIONS] [-- CLI ARGS]",
          .summary = "start an agent inside a boundary",
          .max_operands = 2,
          .takes_rest = true,
          .flags = flags,
          .run = run};
}

}  // namespace hive
