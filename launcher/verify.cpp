#include "verify/verify.h"
#include "launcher/commands.h"
#include "verify/report.h"

namespace hive {
namespace {

int verify(const Arguments& arguments) {
  const std::string format = arguments.format({"text", "json", "junit"});
  const std::string checks = arguments.value("checks").value_or("all");
  if (!contains(Strings{"all", "confinement", "difference"}, checks))
    fail(Status::usage, "--checks cannot be '{}'; use all, confinement or difference", checks);
  const VerifyOptions options{.mode = mode_names.parse(arguments.value("mode").value_or("local")),
                              .matrix_file = arguments.path("matrix"),
                              .env = current_environment(),
                              .checks_confinement = checks != "difference",
                              .checks_difference = checks != "confinement",
                              .keep = arguments.has("keep")};
  if (options.mode == Mode::automatic)
    fail(Status::usage, "verify needs a named mode; use local, container or jail");
  const Matrix matrix = load_matrix(options.matrix_file);
  const bool named = !arguments.operands.empty();
  std::vector<const Backend*> backends;
  for (const auto& name : named ? arguments.operands : matrix.names()) backends.push_back(&matrix.at(name));

  std::vector<Trial> trials;
  for (const Backend* backend : backends) {
    if (backend->verify) say(text("verifying {}", backend->name));
    append(trials, verify_backend(*backend, options));
  }
  if (format == "text") print(trials_as_text(trials));
  if (format == "json") print(trials_as_json(trials, options.mode));
  if (format == "junit") print(trials_as_junit(trials, options.mode));
  // A trial that did not run is never a pass. Each named backend must run, and without names at least one
  // must.
  const bool enough_ran =
      named ? std::ranges::all_of(trials, &Trial::ran) : std::ranges::any_of(trials, &Trial::ran);
  return enough_ran && std::ranges::none_of(trials, &Trial::failed) ? 0 : exit_code(Status::no);
}

}  // namespace

Subcommand verify_command() {
  return {.name = "verify",
          .usage = "[BACKEND...] [OPTIONS]",
          .summary = "prove the matrix on the real CLIs, with a scripted model",
          .max_operands = SIZE_MAX,
          .flags = {{"mode", "MODE", "local (default), container or jail"},
                    {"checks", "WHICH", "all (default), confinement, or difference from a plain run"},
                    {"format", "FORMAT", "text, json or junit"},
                    {"keep", "", "leave the throwaway folders, to look into a failure"},
                    matrix_flag},
          .run = verify};
}

}  // namespace hive
