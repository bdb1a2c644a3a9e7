#include "boundary/launch.h"
#include "launcher/commands.h"
#include "support/files.h"

namespace hive {
namespace {

// With a project's virtual environment or node_modules/.bin on PATH, an agent could plant the `git` or `npm`
// that we run outside the boundary.
void leave_write_roots_off_path(const Request& request) {
  const Policy& policy = request.policy;
  const UserFolders folders = user_folders(request.env);
  Paths roots{policy.workspace, policy.start_folder.value_or(policy.workspace),
              policy.cache_root.value_or(folders.cache)};
  append(roots, policy.write);
  // The home folder and its ancestors are refused later, with a better message than "git: not found".
  std::erase_if(roots, [&](const Path& root) { return is_within(folders.home, root); });
  for (const Path& root : Paths(roots)) append_unique(roots, real_path(root).value_or(root));
  Strings kept;
  for (const Path& entry : search_path(request.env)) {
    const auto real = is_within_any(entry, roots) ? std::nullopt : real_path(entry);
    if (real && !is_within_any(*real, roots)) kept.push_back(entry);
  }
  check(::setenv("PATH", join(kept, ":").c_str(), 1), "set PATH");
}

int run(const Arguments& arguments) {
  Matrix matrix;
  return launch(launch_request(arguments, matrix));
}

std::vector<FlagSpec> launch_flags() {
  std::vector<FlagSpec> flags{{"prompt", "TEXT", "do this one task and exit"},
                              {"model", "M", "the model to use"}};
  append(flags, policy_flags());
  return flags;
}

}  // namespace

Request base_request(const Arguments& arguments) {
  Request request{.args = arguments.rest,
                  .env = current_environment(),
                  .launcher = own_executable(),
                  .run_id = random_hex(6)};
  request.policy = load_policy(arguments.flags, request.env, current_folder(request.env));
  leave_write_roots_off_path(request);
  request.own_env = current_environment();
  return request;
}

Request launch_request(const Arguments& arguments, Matrix& matrix) {
  Request request = base_request(arguments);
  request.matrix = &matrix;
  request.prompt = arguments.value("prompt");
  request.model = arguments.value("model");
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
