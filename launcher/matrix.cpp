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
  std::vector<Strings> rows{{"BACKEND", "LOCAL", "ESCAPE HATCH", "TESTED"}};
  for (const Backend& backend : matrix.backends) {
    rows.push_back({backend.name, local_names.name(backend.local), backend.escape_hatch,
                    backend.is_never_run ? "never run"
                    : backend.verify     ? "by verify"
                                         : "-"});
  }
  return columns(rows);
}

Json packages_as_json(const Backend& backend) {
  Json packages = Json::array();
  for (const Package& package : backend.packages) {
    Json downloads = Json::object();
    for (const auto& [architecture, download] : package.downloads)
      downloads[architecture] = {{"url", download.url}, {"sha256", download.sha256}};
    packages.push_back({{"kind", package_kind_names.name(package.kind)},
                        {"name", package.name},
                        {"version", package.version},
                        {"python", package.python},
                        {"downloads", downloads},
                        {"for_npm", package.is_for_npm}});
  }
  return packages;
}

std::string as_json(const Matrix& matrix) {
  Json rows = Json::array();
  for (const Backend& backend : matrix.backends) {
    const Package first = backend.packages.empty() ? Package{} : backend.packages.front();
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
                    {"npm_package", first.kind == Package::Kind::npm ? first.name : ""},
                    {"version", first.version},
                    {"packages", packages_as_json(backend)},
                    {"never_run", backend.is_never_run},
                    {"verifiable", static_cast<bool>(backend.verify)}});
  }
  return show_json(rows) + "\n";
}

std::string as_markdown(const Matrix& matrix) {
  std::string table =
      "| Backend | Local mode | Mechanism | Bounds | Leaves open | Escape hatch "
      "|\n|---|---|---|---|---|---|\n";
  for (const Backend& backend : matrix.backends) {
    Strings cells{backend.name + (backend.is_never_run ? " (never run)" : ""),
                  local_names.name(backend.local),
                  backend.mechanism,
                  backend.bounds,
                  backend.leaves_open,
                  text("`{}`", backend.escape_hatch)};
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
