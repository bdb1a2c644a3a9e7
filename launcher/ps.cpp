#include "launcher/commands.h"
#include "launcher/show.h"
#include "run/control_client.h"

namespace hive {
namespace {

int list_runs(const Arguments& arguments) {
  std::vector<Json> runs = runs_under_way(user_folders(current_environment()));
  if (arguments.has("json")) {
    print(show_json(runs) + "\n");
    return 0;
  }
  std::vector<Strings> rows{{"RUN", "BACKEND", "BOUNDARY", "WORKSPACE", "LISTENS ON", "DENIED LATELY"}};
  for (Json& run : runs) {
    Strings denied;
    for (const Json& denial : run["denials"]) denied.push_back(text_at(denial, "/host"));
    const std::string sandbox = text_at(run, "/sandbox");
    rows.push_back({words_of(run["run"]) + (run.contains("stopped") ? " (stopped)" : ""),
                    or_dash(run["backend"]), or_dash(run["confinement"]),
                    sandbox.empty() ? words_of(run["workspace"]) : "sandbox " + sandbox,
                    or_dash(run["listening"]), or_dash(first_few(denied))});
  }
  print(columns(rows));
  return 0;
}

}  // namespace

Subcommand ps_command() {
  return {.name = "ps",
          .usage = "[OPTIONS]",
          .summary = "list the runs that are under way, and what they were denied",
          .flags = {json_flag},
          .run = list_runs};
}

}  // namespace hive
