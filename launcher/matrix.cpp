#include "launcher/commands.h"
#include "support/json.h"

namespace hive {
namespace {

Strings claims(const Backend& backend) {
  Strings names;
  for (const Check check : backend.stops) names.push_back(check_names.name(check));
  return names;
}

std::string as_text(const Matrix& matrix) {
  std::vector<Strings> rows{{"BACKEND", "LOCAL", "ESCAPE HATCH"}};
  for (const Backend& backend : matrix.backends) {
    rows.push_back({backend.name, local_names.name(backend.local), backend.escape_hatch});
  }
  return columns(rows);
}

std::string as_json(const Matrix& matrix) {
  Json rows = Json::array();
  for (const Backend& backend : matrix.backends) {
    rows.push_back({{"name", backend.name},
                    {"binary", backend.binary},
                    {"local", local_names.name(backend.local)},
                    {"escape_hatch", backend.escape_hatch},
                    {"mechanism", backend.mechanism},
                    {"bounds", backend.bounds},
                    {"leaves_open", backend.leaves_open},
                    {"stops", claims(backend)},
                    {"credentials", backend.credentials},
                    {"hosts", backend.hosts},
                    {"state", to_strings(backend.state)},
                    {"npm_package", backend.package.npm},
                    {"version", backend.package.version},
                    {"verifiable", static_cast<bool>(backend.verify)}});
  }
  return show_json(rows) + "\n";
}

std::string as_markdown(const Matrix& matrix) {
  std::string table =
      "| Backend | Local mode | Mechanism | Bounds | Leaves open | Escape hatch "
      "|\n|---|---|---|---|---|---|\n";
  for (const Backend& backend : matrix.backends) {
    Strings cells{backend.name,        local_names.name(backend.local),   backend.mechanism, backend.bounds,
                  backend.leaves_open, text("`{}`", backend.escape_hatch)};
    for (auto& cell : cells) cell = replace_all(replace_all(std::string(trim(cell)), "|", "\\|"), "\n", " ");
    table += text("| {} |\n", join(cells, " | "));
  }
  return table;
}

int show_matrix(const Arguments& arguments) {
  const std::string format = arguments.format({"text", "json", "markdown"});
  const Matrix matrix = load_matrix(arguments.path("matrix"));
  if (format == "text") print(as_text(matrix));
  if (format == "json") print(as_json(matrix));
  if (format == "markdown") print(as_markdown(matrix));
  return 0;
}

}  // namespace

Subcommand matrix_command() {
  return {.name = "matrix",
          .usage = "[OPTIONS]",
          .summary = "list the backends and what confines each in local mode",
          .flags = {{"format", "FORMAT", "text, json or markdown"}, matrix_flag},
          .run = show_matrix};
}

}  // namespace hive
