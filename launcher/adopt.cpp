#include "workspace/adopt.h"

#include "launcher/commands.h"
#include "probes/git.h"

namespace hive {
namespace {

std::vector<SetAside> items_to_adopt(const Arguments& arguments, const Request& request) {
  std::vector<SetAside> items;
  for (const auto& operand : arguments.operands)
    items.push_back(describe_set_aside(
        resolve_path(operand, user_folders(request.env).home, current_folder(request.env))));
  if (!items.empty()) return items;
  const Path workspace = real_path(request.policy.workspace).value_or(request.policy.workspace);
  for (Path top = workspace; top.has_relative_path(); top = top.parent_path()) {
    if (const auto repository = probe_repository(top, request.own_env))
      return find_set_aside(workspace, {repository->git_folder});
  }
  return find_set_aside(workspace, {});
}

int adopt_set_aside(const Arguments& arguments) {
  const Request request = base_request(arguments);
  const std::vector<SetAside> items = items_to_adopt(arguments, request);
  if (items.empty()) fail(Status::no, "nothing is set aside in {}", request.policy.workspace);
  size_t adopted = 0;
  for (const SetAside& item : items) {
    print(printable(text("{}, for {}:", item.file, item.place)) + "\n");
    for (const auto& line : split(replace_all(item.content, "\t", "  "), '\n'))
      print(text("  {}\n", printable(line)));
    if (!arguments.has("yes") && !is_confirmed("Put it into effect on this machine?")) continue;
    adopt(item, user_folders(request.env).state / "git");
    ++adopted;
  }
  if (adopted == 0) fail(Status::no, "nothing was adopted; answer yes on a terminal, or pass --yes");
  return 0;
}

}  // namespace

Subcommand adopt_command() {
  return {.name = "adopt",
          .usage = "[FILE...] [OPTIONS]",
          .summary = "show and take the git settings and hooks that runs have set aside",
          .max_operands = SIZE_MAX,
          .flags = {{"yes", "", "do not ask"},
                    {"workspace", "DIR", "the folder to look in (default: the current one)"}},
          .run = adopt_set_aside};
}

}  // namespace hive
