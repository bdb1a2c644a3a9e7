#include "plan/draft.h"
#include "plan/program.h"

namespace hive {
namespace {

// `instead_of` says why another mode was passed over.
void fall_to_jail(Draft& draft, const std::string& instead_of) {
  draft.plan.warnings.push_back(instead_of + ", so this runs in the jail");
  try {
    decide_jail(draft);
  } catch (const Error& error) {
    fail(error.status(), "{}, and in the jail: {}", instead_of, error.what());
  }
}

Plan finish_plan(Draft& draft) {
  draft.plan.workspace = draft.workspace;
  draft.plan.repository_top = draft.enclosing_top.value_or("");
  describe_access(draft);
  const Strings& folders = draft.variables["work_folders"];
  if (!draft.profile().has_managed_workspace) {
    decide_checkpoint(draft, {folders.begin(), folders.end()});
  } else if (draft.policy().checkpoint.is_wanted.value_or(false) && !draft.profile().runs_exec_server) {
    draft.plan.warnings.emplace_back("a kick works in a clone of its own, so it takes no checkpoint");
  }
  return std::move(draft.plan);
}

Plan decide_enclosed(const Request& request, Machine& machine) {
  Draft draft = new_draft(request, machine);
  grant_roots(draft);
  find_workspace_secrets(draft);
  read_backend_choices(draft);
  withdraw_write_access(draft);
  if (request.mode == Mode::jail) {
    decide_jail(draft);
  } else if (request.mode == Mode::local) {
    const Backend& backend = draft.backend();
    fall_to_jail(draft,
                 text("WARNING: this {} is too old for its own sandbox (`{} {}` fails) and needs an update",
                      backend.name, backend.binary, shell_line(backend.sandbox.flag_probe)));
  } else if (const Engine engine = find_engine(draft); engine.works) {
    decide_container(draft, engine);
  } else if (request.mode == Mode::container ||
             (request.policy.container.image && !engine.lacks_only_backend)) {
    // An operator who names an image wants its programs, so a wrong name must not pass unseen.
    fail(Status::boundary_failed, "{}", engine.works.explain());
  } else {
    fall_to_jail(draft, engine.works.reason);
  }
  return finish_plan(draft);
}

Plan decide_mode(const Request& request, Machine& machine) {
  if (request.mode == Mode::local) {
    Draft draft = new_draft(request, machine);
    if (decide_local(draft)) return finish_plan(draft);
  }
  return decide_enclosed(request, machine);
}

}  // namespace

Draft new_draft(const Request& request, Machine& machine) {
  Draft draft{.request = request, .machine = machine, .folders = user_folders(request.env)};
  draft.plan.backend = request.backend != nullptr ? request.backend->name : "";
  draft.plan.warnings = request.policy.warnings;
  draft.plan.timeout = request.policy.timeout;
  draft.plan.sandbox = request.profile.sandbox_name;
  draft.plan.notifies = request.policy.notifies;
  draft.plan.run_id = request.run_id;
  draft.plan.log_folder = log_folder(draft.folders);
  draft.plan.repositories.record = draft.folders.state / "git" / request.run_id;
  draft.plan.control_socket = draft.folders.state / "control" / request.run_id;
  return draft;
}

Plan decide(const Request& request, Machine& machine) {
  Plan plan = decide_mode(request, machine);
  if (request.backend != nullptr && !plan.container)
    pass_over_wrappers(machine, *request.backend, plan.command);
  if (request.backend != nullptr && request.backend->is_never_run)
    plan.warnings.push_back(
        text("{} has never been run by this project, so its flags and hosts may be wrong", plan.backend));
  plan.repositories.write_roots = plan.write_roots;
  for (const auto& variable : request.env) {
    if (!plan.command.env.contains(variable.first)) plan.dropped_variables.push_back(variable.first);
  }
  return plan;
}

}  // namespace hive
