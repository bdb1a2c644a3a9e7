#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

// The system's programs on the operator's PATH: root's, and not in the home folder.
std::string search_path_of_sandbox(Draft& draft) {
  const Path home = resolved(draft.machine, draft.folders.home);
  Paths entries;
  for (const Path& entry : search_path(draft.request.env)) {
    const auto facts = draft.machine.inspect(entry);
    if (facts && facts->owner.uid == 0 && !is_within(entry, draft.folders.home) &&
        !is_within(facts->real, home))
      entries.push_back(entry);
  }
  for (const char* folder : {"/usr/local/bin", "/usr/bin", "/bin"}) append_unique(entries, Path(folder));
  return join(to_strings(entries), ":");
}

}  // namespace

Profile Profile::for_kick(Path home, Paths secrets) {
  return {.private_home = std::move(home),
          .has_managed_workspace = true,
          .shares_operator_setup = false,
          .secrets = std::move(secrets)};
}

Profile Profile::for_sandbox(Path home, Paths secrets) {
  Profile profile = for_kick(std::move(home), std::move(secrets));
  profile.shares_toolchains = false;
  profile.protects_workspace = false;
  profile.runs_exec_server = true;
  return profile;
}

Account managed_workspace_account(const Policy& policy) {
  return policy.security.account.value_or(Account{1000, 1000});
}

Path inside_path(const Draft& draft, const Path& path) {
  const bool is_moved =
      draft.profile().has_managed_workspace && draft.plan.confinement != Confinement::jail_reduced;
  if (!is_moved || !is_within(path, draft.workspace)) return path;
  return tidy(inside_workspace / path.lexically_relative(draft.workspace));
}

void set_own_variables(Draft& draft, const Path& home, const Path& temp) {
  Environment& env = draft.plan.command.env;
  env["HOME"] = home;
  env["TMPDIR"] = temp;
  env["PWD"] = inside_path(draft, draft.workspace);
  env.emplace("LANG", "C.UTF-8");
  if (!draft.profile().runs_exec_server) return;
  env["npm_config_prefix"] = home / ".local";
  if (draft.plan.jail) env["PATH"] = search_path_of_sandbox(draft);
}

std::string own_git_config() {
  return show_git_config({{"user.name", "hive-launch agent"},
                          {"user.email", "agent@hive-launch.invalid"},
                          {"safe.directory", "*"},
                          {"include.path", "/etc/gitconfig"}});
}

void give_own_git_identity(Draft& draft, const Path& temp) {
  draft.plan.inside_files[temp / ".gitconfig"] = own_git_config();
  draft.plan.command.env.emplace("GIT_CONFIG_SYSTEM", temp / ".gitconfig");
}

Plan decide_attached_agent(const Request& request, Machine& machine, const AttachPoint& room) {
  Draft draft = new_draft(request, machine);
  Plan& plan = draft.plan;
  plan.mode = request.mode;
  plan.confinement = room.confinement;
  draft.listener_port = room.listener_port;
  draft.workspace = plan.command.cwd = room.workspace;
  plan.write_roots = {room.workspace};
  draft.variables["workspace"] = draft.variables["work_folders"] = {room.workspace};
  read_backend_choices(draft);
  build_environment(draft, {});
  decide_proxy(draft, room.temp / ("hive-" + request.run_id));
  ProxySpec& proxy = plan.proxy.value();
  // The sandbox's own proxy sees to its ports.
  proxy.listeners = {room.confinement == Confinement::jail_reduced ? ListenerSpec::Kind::on_host
                                                                   : ListenerSpec::Kind::proxy_only};
  proxy.publish.clear();
  plan.command = backend_command(draft, postures::enclosed);
  return std::move(plan);
}

}  // namespace hive
