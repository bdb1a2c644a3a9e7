#include "launcher/commands.h"
#include "policy/project.h"

namespace hive {
namespace {

void trust_project(const ProjectPolicy& project, const Policy& policy, const UserFolders& folders,
                   bool asks) {
  const Strings grants = project_grants(project, policy);
  const std::string file = printable(project.config.file.native());
  if (grants.empty()) return print(text("{} grants nothing, and its restrictions apply already.\n", file));
  print(text("{} lets the agent:\n  {}\n", file, join(grants, "\n  ")));
  if (asks && !is_trusted(project, folders) && !is_confirmed("Trust it?"))
    fail(Status::no, "it is not trusted; answer yes on a terminal, or pass --yes");
  record_trust(project, folders);
  say("it is trusted until its content changes");
}

int trust(const Arguments& arguments) {
  const Environment env = current_environment();
  const UserFolders folders = user_folders(env);
  Policy policy = load_operators_policy(arguments.flags, env, current_folder(env));
  const std::vector<ProjectPolicy> projects = find_project_policies(policy.workspace, folders.home);
  if (projects.empty())
    fail(Status::usage, "{} has no {}; run this in a workspace that has one", policy.workspace,
         project_policy_name);
  for (const ProjectPolicy& project : projects) {
    trust_project(project, policy, folders, !arguments.has("yes"));
    follow_project_policy(project, true, policy);
  }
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
