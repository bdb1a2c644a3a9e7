#include "launcher/commands.h"
#include "plan/show.h"
#include "probes/host.h"

namespace hive {
namespace {

int show_plan(const Arguments& arguments) {
  const std::string format = arguments.format({"text", "json", "shell"});
  Matrix matrix;
  const Request request = launch_request(arguments, matrix);
  Host host(request.own_env, ProbeCache::Use::read_only);
  const Plan plan = decide(request, host);
  for (const auto& warning : plan.warnings) say(warning);
  if (format == "text") print(plan_as_text(plan));
  if (format == "json") print(plan_as_json(plan));
  if (format == "shell") print(plan_as_shell(plan, request));
  return 0;
}

}  // namespace

Subcommand plan_command() {
  Subcommand command = run_command();
  command.name = "plan";
  command.summary = "show what `run` would do, and change nothing";
  command.flags = launch_flags();
  command.flags.push_back({"format", "FORMAT", "text, json or shell"});
  command.run = show_plan;
  return command;
}

}  // namespace hive
