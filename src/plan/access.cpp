#include "plan/draft.h"
#include "plan/placeholders.h"
#include "plan/server_tokens.h"
#include "support/files.h"

namespace hive {

void describe_access(Draft& draft) {
  Plan& plan = draft.plan;
  AccessRules& access = plan.access;
  access = {.run = plan.run_id,
            .confinement = confinement_names.name(plan.confinement),
            .readable = plan.read_roots,
            .read_only = plan.repositories.protected_paths,
            .home = draft.folders.home,
            .own_paths = {draft.folders.state, draft.folders.config},
            .hide = draft.policy().hide};
  append(access.own_paths, server_token_files(draft.machine, draft.folders));
  for (const Path folder : draft.variables["work_folders"])
    access.work_folders.push_back(inside_path(draft, folder));
  for (const Path& root : plan.write_roots) access.writable.push_back(inside_path(draft, root));
  for (const Path& file : draft.common().token_files) access.token_paths.push_back(draft.folders.home / file);
  for (const Login& login : draft.common().logins)
    access.token_paths.push_back(draft.folders.home / login.file);
  if (draft.is_read_only) append(access.readable, access.work_folders);
  if (plan.confinement == Confinement::jail || plan.confinement == Confinement::jail_reduced)
    append(access.readable, draft.common().jail.system);
  if (plan.confinement == Confinement::jail || plan.confinement == Confinement::container)
    access.scratch = {"/tmp", "/run"};
  if (plan.run_folder && plan.jail) access.writable.push_back(*plan.run_folder);
  Environment env = draft.endpoint_values;
  env.insert(plan.command.env.begin(), plan.command.env.end());
  for (const auto& [name, value] : env)
    (placeholder_tag(value) ? access.placeholders : access.variables).push_back(name);
}

}  // namespace hive
