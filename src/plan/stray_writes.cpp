// Around its write roots, an agent sees folders that are not the host's. This file makes sure that a write
// there fails, or is named at the end.

#include "plan/draft.h"
#include "support/files.h"

namespace hive {

void watch_stray_writes(Draft& draft, const std::vector<Mount>& mounts) {
  Plan& plan = draft.plan;
  // Without a backend, the reduced jail's home is its temporary folder.
  if (draft.profile().has_managed_workspace || draft.home_inside == plan.run_folder) return;
  const Path home = plan.jail ? resolved(draft.machine, draft.home_inside) : draft.home_inside;
  StrayWriteSpec spec{.home = home, .kept_in = plan.home ? plan.home->folder : Path()};
  Paths places = draft.common().program_folders;
  if (draft.request.backend != nullptr) append(places, draft.backend().state);
  for (const auto& entry : plan.setup.copies) places.push_back(entry.first);
  for (const auto& entry : plan.setup.texts) places.push_back(entry.first);
  for (const Path& place : places) spec.ignored.push_back(home / place);
  for (const auto& entry : plan.tool_files)
    append(spec.ignored, Strings{entry.first, entry.first + ".before"});
  for (const Mount& mount : mounts) {
    if (mount.target != home && is_within(mount.target, home)) spec.ignored.push_back(mount.target);
  }
  plan.stray_writes = std::move(spec);
}

void seal_surrounding_folders(Draft& draft, std::vector<Mount>& mounts) {
  if (draft.profile().has_managed_workspace || draft.policy().setup == SetupChoice::shared) return;
  const Paths stand_ins{resolved(draft.machine, draft.folders.home), "/tmp", "/var/tmp"};
  for (const Path root : draft.variables["work_folders"]) {
    const auto around =
        std::ranges::find_if(stand_ins, [&](const Path& folder) { return is_within(root, folder); });
    if (around == stand_ins.end() || root == *around) continue;
    const Path top = *around / *root.lexically_relative(*around).begin();
    // Programs keep their own files in the home's dot folders.
    if (top.filename().native().starts_with('.') || is_within_any(top, draft.plan.write_roots)) continue;
    append_unique(mounts, Mount{Mount::Kind::sealed, top, {}});
  }
}

}  // namespace hive
