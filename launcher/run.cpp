#include "boundary/launch.h"
#include "launcher/commands.h"
#include "probes/host.h"

namespace hive {
namespace {

int run(const Arguments& arguments) {
  Matrix matrix;
  const Request request = launch_request(arguments, matrix);
  Host host(request.env, ProbeCache::Use::read_write);
  return launch(decide(request, host));
}

}  // namespace

std::vector<FlagSpec> launch_flags() {
  std::vector<FlagSpec> flags{{"prompt", "TEXT", "do this one task and exit"},
                              {"model", "M", "the model to use"}};
  append(flags, policy_flags());
  return flags;
}

Request launch_request(const Arguments& arguments, Matrix& matrix) {
  Request request{.matrix = &matrix,
                  .prompt = arguments.value("prompt"),
                  .model = arguments.value("model"),
                  .args = arguments.rest,
                  .env = current_environment()};
  request.policy = load_policy(arguments.flags, request.env, current_folder(request.env));
  matrix = load_matrix(request.policy.matrix_file);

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
  return {.name = "run",
          .usage = "BACKEND [auto|container|jail|local] [OPTIONS] [-- CLI ARGS]",
          .summary = "start an agent inside a boundary",
          .most_operands = 2,
          .takes_rest = true,
          .flags = launch_flags(),
          .run = run};
}

}  // namespace hive
