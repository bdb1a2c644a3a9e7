#include "launcher/commands.h"
#include "policy/project.h"

namespace hive {
namespace {

int trust(const Arguments& arguments) {
  const Environment env = current_environment();
  const UserFolders folders = user_folders(env);
  const Policy policy = load_operators_policy(arguments.flags, env, current_folder(env));
  const auto project = find_project_policy(policy.workspace, folders.home);
  if (!project)
    fail(Status::usage, "{} has no {}; run this in a workspace that has one", policy.workspace,
         project_policy_name);
  const Strings grants = project_grants(*project, policy);
  const std::string file = printable(project->config.file.native());
  if (grants.empty()) {
    print(text("{} grants nothing, and its restrictions apply already.\n", file));
    return 0;
  }
  print(text("{} lets the agent:\n  {}\n", file, join(grants, "\n  ")));
  if (!is_trusted(*project, folders) && !arguments.has("yes") && !is_confirmed("Trust it?"))
    fail(Status::no, "it is not trusted; answer yes on a terminal, or pass --yes");
  record_trust(*project, folders);
  say("it is trusted until its content changes");
  return 0;
}

}  // namespace

Subcommand trust_command() {
  return {.name = "trust",
          .usage = "[OPTIONS]",
          .summary = "show and accept what the workspace's .hive-launch.yaml grants",
          .flags = {{"yes", "", "do not ask"},
                    {"workspace", "DIR", "the folder to work in (default: the current one)"},
                    config_flag},
          .run = trust};
}

}  // namespace hive
