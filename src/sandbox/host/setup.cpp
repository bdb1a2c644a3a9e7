#include "sandbox/host/setup.h"

#include "matrix/matrix.h"

namespace hive {

Strings cli_packages(const Sandbox& sandbox) {
  Strings packages;
  if (sandbox.recipe.clis.empty()) return packages;
  const Matrix matrix = load_matrix(sandbox.policy.matrix_file);
  for (const auto& name : sandbox.recipe.clis) {
    const Strings wanted = npm_packages(matrix.at(name).packages);
    if (wanted.empty()) {
      fail(
          Status::usage,
          "the matrix has no npm package for {}; take it out of {}'s clis, and install it in its init script",
          name, sandbox.environment);
    }
    for (const auto& package : wanted) append_unique(packages, package);
  }
  return packages;
}

void run_setup(const Sandbox& sandbox, const std::function<Outcome(const ExecRequest&)>& run) {
  const auto step = [&](const std::string& what, Strings argv) {
    say(text("{}: {}", sandbox.environment, what));
    const Outcome outcome = run({.command = {std::move(argv), sandbox.command_variables(), "."},
                                 .timeout = sandbox.provisions ? sandbox.policy.timeout : std::nullopt});
    if (outcome.kind == Outcome::Kind::timed_out) {
      fail(Status::boundary_failed, "{}: {} timed out, so nothing was saved; raise --timeout to allow more",
           sandbox.environment, what);
    }
    if (outcome.status != 0)
      fail(Status::boundary_failed, "{}: {} failed with status {}, so nothing was saved", sandbox.environment,
           what, outcome.status);
  };
  if (const Strings packages = cli_packages(sandbox); !packages.empty()) {
    Strings argv{"npm", "install", "--global", "--no-audit", "--no-fund", "--loglevel=error"};
    append(argv, packages);
    step("installing " + join(packages, " "), argv);
  }
  const bool is_root =
      sandbox.provider == ProviderKind::container && !sandbox.policy.security.run_as_non_root;
  if (!sandbox.recipe.init.empty())
    step(is_root ? "running the init script as the container's root" : "running the init script",
         {"sh", "-ec", sandbox.recipe.init});
}

}  // namespace hive
