#include "plan/program.h"

#include "plan/draft.h"

namespace hive {

std::optional<Path> find_cli(Machine& machine, const Backend& backend, const Environment& env) {
  for (const Path& folder : search_path(env)) {
    auto program = machine.find_program(backend.binary, {{"PATH", folder}});
    if (program && !machine.is_wrapper(*program)) return program;
  }
  return std::nullopt;
}

void pass_over_wrappers(Machine& machine, const Backend& backend, Command& command) {
  if (command.argv.at(0) != backend.binary) return;
  const auto real = find_cli(machine, backend, command.env);
  if (real && real != machine.find_program(backend.binary, command.env)) command.argv[0] = *real;
}

Path installed_program(Draft& draft) {
  const Backend& backend = draft.backend();
  if (auto program = find_cli(draft.machine, backend, draft.plan.command.env)) return *program;
  Strings names;
  for (const auto& package : npm_packages(backend.packages))
    names.push_back(package.substr(0, package.rfind('@')));
  fail(Status::not_found, "{} is not on PATH; {}", backend.binary,
       names.empty() ? "install it, or add its folder to PATH"
                     : text("install it with `npm install -g {}`", join(names, " ")));
}

}  // namespace hive
