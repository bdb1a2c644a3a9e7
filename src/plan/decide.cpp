#include "plan/draft.h"

namespace hive {

Plan decide(const Request& request, Machine& machine) {
  Draft draft{.request = request, .machine = machine, .folders = user_folders(request.env)};
  Plan& plan = draft.plan;
  plan.backend = request.backend != nullptr ? request.backend->name : "";
  plan.timeout = request.policy.timeout;
  if (request.mode != Mode::local) {
    fail(Status::refused, "{} mode is not available in this build; use local mode",
         mode_names.name(request.mode));
  }
  decide_local(draft);
  for (const auto& variable : request.env) {
    if (!plan.command.env.contains(variable.first)) plan.dropped_variables.push_back(variable.first);
  }
  return std::move(plan);
}

}  // namespace hive
