#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

// Keeps only the system's entries of the operator's PATH: those that root owns and that lie outside the home
// folder.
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

Account managed_workspace_account(const Policy& policy) {
  return policy.security.account.value_or(Account{1000, 1000});
}

Path inside_path(const Draft& draft, const Path& path) {
  const bool is_moved =
      draft.profile().has_managed_workspace && draft.plan.confinement != Confinement::jail_reduced;
  if (!is_moved || !is_within(path, draft.workspace)) return path;
  return tidy(inside_workspace / path.lexically_relative(draft.workspace));
}

void set_managed_variables(Draft& draft, const Path& home, const Path& temp) {
  Environment& env = draft.plan.command.env;
  env["HOME"] = home;
  env["TMPDIR"] = temp;
  env["PWD"] = inside_path(draft, draft.workspace);
  env.emplace("LANG", "C.UTF-8");
  if (draft.profile().shares_toolchains) return;
  // The system's folders are read-only, so `npm install -g` needs a place in the home folder.
  env["npm_config_prefix"] = home / ".local";
  if (draft.plan.jail) env["PATH"] = search_path_of_sandbox(draft);
}

}  // namespace hive
