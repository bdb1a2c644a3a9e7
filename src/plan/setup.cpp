// This file decides what of the operator's set-up goes into the backend's home. src/home puts it there.

#include "plan/draft.h"
#include "plan/operator_files.h"
#include "plan/setup_files.h"
#include "plan/setup_settings.h"
#include "plan/setup_sources.h"
#include "support/files.h"

namespace hive {
namespace {

// Returns the row's settings files with each `*` expanded, and the files that only a patch names.
std::vector<SettingsFile> settings_files(Draft& draft) {
  std::vector<SettingsFile> files;
  for (const SettingsFile& file : draft.backend().setup.settings) {
    const std::string pattern = file.place.filename();
    if (!pattern.starts_with('*')) {
      files.push_back(file);
      continue;
    }
    for (const auto& name : draft.machine.list(operators_path(draft, file.place.parent_path()))) {
      if (name.ends_with(pattern.substr(1))) files.emplace_back(file).place.replace_filename(name);
    }
  }
  for (const auto& patch : draft.settings_patches) {
    if (std::ranges::find(files, patch.first, &SettingsFile::place) == files.end())
      files.push_back({.place = patch.first});
  }
  return files;
}

SourceLimits limits_with_settings(Draft& draft, const std::vector<SettingsFile>& settings) {
  SourceLimits limits = source_limits(draft);
  // A settings file may hold secrets, so no link or import may bring it in as it is.
  const auto& logins = draft.backend().logins;
  for (const SettingsFile& file : settings) {
    const auto facts = draft.machine.inspect(operators_path(draft, file.place));
    if (!facts) continue;
    if (std::ranges::find(logins, file.place, &Login::file) != logins.end())
      std::erase(limits.forbidden, facts->real);
    limits.forbidden.push_back(facts->real);
  }
  return limits;
}

// Returns the places at which the operator has a whole file or folder that goes in.
Strings filled_places(Draft& draft) {
  const SetupSpec& spec = draft.plan.setup;
  Strings places;
  for (const auto& [place, source] : spec.copies) {
    if (draft.machine.exists(source)) places.push_back(place);
  }
  for (const auto& entry : spec.texts) places.push_back(entry.first);
  for (const auto& [place, copy] : spec.settings) {
    if (copy.keys.empty() && draft.machine.exists(operators_path(draft, place))) places.push_back(place);
  }
  return places;
}

void plan_operators_setup(Draft& draft, const std::vector<SettingsFile>& settings) {
  const SetupRules& rules = draft.backend().setup;
  SetupSpec& spec = draft.plan.setup;
  spec.limits = limits_with_settings(draft, settings);
  spec.kept = rules.keep;
  spec.server_files = rules.server_files;
  SetupFiles files(draft);
  for (const Path& place : rules.copy) files.copy(place);
  for (const Path& place : rules.instructions) files.copy_instructions(place);
  for (const Path& name : rules.parents) files.show_parent_instructions(name);
  for (const SettingsFile& file : settings) plan_settings_copy(draft, files, file);

  Strings places = filled_places(draft);
  spec.is_empty = places.empty();
  for (const Path& place : rules.remove) {
    if (!spec.is_empty && !contains(places, place.native())) spec.removed.push_back(place);
  }
  for (const SettingsFile& file : settings) {
    if (!file.keys.empty() && draft.machine.exists(operators_path(draft, file.place)))
      places.push_back(text("parts of {}", file.place));
  }
  if (!places.empty())
    draft.plan.notes.push_back(text("Your set-up is copied in, without its secrets: {}", join(places, ", ")));
}

}  // namespace

void decide_setup(Draft& draft) {
  Plan& plan = draft.plan;
  if (draft.request.backend == nullptr || !plan.home) return;
  if (draft.profile().private_home) {
    // A kick's home is new, so each patch is a whole file.
    for (const auto& [place, patch] : draft.settings_patches)
      plan.inside_files[draft.home_inside / place] = patch;
    return;
  }
  if (draft.policy().setup == SetupChoice::shared) return;
  const std::vector<SettingsFile> settings = settings_files(draft);
  if (draft.policy().setup == SetupChoice::mine) {
    plan_operators_setup(draft, settings);
    decide_conversations(draft);
  } else {
    SetupFiles files(draft);
    for (const SettingsFile& file : settings) plan_clean_settings(draft, files, file);
  }
  // A login that shares some keys of such a file would put back what was taken out or patched.
  std::erase_if(plan.home->logins, [&](const SharedLogin& shared) {
    const auto copy = plan.setup.settings.find(shared.login.file);
    return copy != plan.setup.settings.end() && copy->second.keys.empty();
  });
}

}  // namespace hive
