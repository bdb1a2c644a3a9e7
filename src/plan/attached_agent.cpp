#include "plan/draft.h"
#include "plan/live_grants.h"
#include "plan/program.h"

namespace hive {

Plan decide_attached_agent(const Request& request, Machine& machine, const AttachPoint& point) {
  Draft draft = new_draft(request, machine);
  Plan& plan = draft.plan;
  plan.mode = request.mode;
  plan.confinement = point.confinement;
  draft.listener_port = point.listener_port;
  draft.workspace = plan.command.cwd = point.workspace;
  plan.write_roots = {point.workspace};
  draft.variables["workspace"] = draft.variables["work_folders"] = {point.workspace};
  read_backend_choices(draft);
  withdraw_write_access(draft);
  build_environment(draft, {});
  decide_proxy(draft, point.temp / ("hive-" + request.run_id));
  ProxySpec& proxy = plan.proxy.value();
  // The sandbox's own proxy sees to its ports.
  proxy.listeners = {point.confinement == Confinement::jail_reduced ? ListenerSpec::Kind::on_host
                                                                    : ListenerSpec::Kind::proxy_only};
  proxy.publish.clear();
  // The exec worker appends a PATH that starts with a colon to the sandbox's own. The operator's copy of the
  // CLI thus serves only if the sandbox has none.
  if (const auto program =
          request.mode == Mode::jail ? find_cli(machine, draft.backend(), request.env) : std::nullopt)
    plan.command.env.emplace("PATH", text(":{}", program->parent_path()));
  plan.command = backend_command(draft, postures::enclosed);
  add_git_setting(plan.command.env, "include.path", plan.run_files / git_grant_file);
  plan.is_attached = true;
  describe_access(draft);
  plan.workspace = resolved(machine, request.policy.workspace);
  decide_checkpoint(draft, {plan.workspace});
  return std::move(plan);
}

}  // namespace hive
