#include "plan/operator_files.h"

#include "plan/setup_sources.h"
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

std::string read_file_to_copy(Draft& draft, const Path& path, const Paths& named_in) {
  const auto facts = draft.machine.inspect(path);
  if (!facts || !facts->is_small_file) return {};
  if (facts->real == path && named_in.empty()) return draft.machine.read(path);
  const SourceLimits limits = source_limits(draft);
  SourceResolver resolver(limits, draft.machine);
  SetupSource source = resolver.resolve_settings(path);
  for (const Path& file : named_in) {
    if (source.refusal.empty()) source = resolver.resolve(path, file);
  }
  if (source.refusal.empty()) return draft.machine.read(source.real);
  draft.plan.warnings.push_back(text("{} stays outside, because {}", path, source.refusal));
  return {};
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
