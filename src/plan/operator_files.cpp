#include "plan/operator_files.h"

#include "support/files.h"
#include "support/json.h"
#include "support/settings.h"

namespace hive {

Path operators_path(const Draft& draft, const Path& relative) {
  MovedPaths moved = draft.request.backend != nullptr ? draft.backend().moved_by : MovedPaths{};
  moved.insert(draft.common().moved_by.begin(), draft.common().moved_by.end());
  Path result = draft.folders.home / relative;
  // The map has a folder before the paths in it, so the most specific entry wins.
  for (const auto& [usual, place] : moved) {
    const Path variable = *place.begin();
    const auto folder = lookup(draft.request.env, variable.native());
    if (folder && folder->starts_with('/') && is_within(relative, usual))
      result = tidy(*folder / place.lexically_relative(variable) / relative.lexically_relative(usual));
  }
  return result;
}

Json read_operators_settings(const Draft& draft, const Path& relative) {
  const Path file = operators_path(draft, relative);
  try {
    return parse_settings(draft.machine.read(file), file);
  } catch (const Error& error) {
    fail(Status::refused, "{}; mend that file, so that its settings can be followed", error.what());
  }
}

}  // namespace hive
