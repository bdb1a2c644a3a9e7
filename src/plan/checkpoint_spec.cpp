#include "plan/draft.h"
#include "support/files.h"

namespace hive {

void decide_checkpoint(Draft& draft, Paths folders) {
  const CheckpointPolicy& policy = draft.policy().checkpoint;
  if (!policy.is_wanted.value_or(draft.request.backend != nullptr && !draft.request.runs_other_command))
    return;
  const Paths git_folders(draft.variables["git_folders"].begin(), draft.variables["git_folders"].end());
  for (const Path& folder : git_folders) append_unique(folders, folder);
  const Paths all = folders;
  std::erase_if(folders, [&](const Path& folder) {
    return std::ranges::any_of(
        all, [&](const Path& other) { return other != folder && is_within(folder, other); });
  });
  draft.plan.checkpoint = {
      .store = checkpoint_store(draft.folders),
      .run = draft.plan.run_id,
      .backend = draft.plan.backend,
      .workspace = all.at(0),
      .repository_top = draft.enclosing_top.value_or(""),
      .folders = std::move(folders),
      .git_folders = git_folders,
      .skipped = {resolved(draft.machine, draft.folders.state), resolved(draft.machine, draft.folders.cache)},
      .limit = policy.limit,
      .store_limit = policy.store_limit,
      .is_required = policy.is_wanted.has_value()};
  if (const auto& cache = draft.policy().cache_root)
    draft.plan.checkpoint->skipped.push_back(resolved(draft.machine, *cache));
}

}  // namespace hive
