#pragma once

#include <map>
#include <vector>

#include "plan/field_list.h"
#include "support/text.h"

namespace hive {

// This limits what the links and imports in the operator's set-up may lead to.
struct SourceLimits {
  Path home;
  // Nothing at or below these paths is ever copied.
  Paths forbidden;
  Paths write_roots;
  Paths read_roots;
  // This folder has a file for every folder that an agent was ever allowed to write.
  Path write_root_records;
};
HIVE_FIELDS(SourceLimits, home, forbidden, write_roots, read_roots, write_root_records);

struct SettingsCopy {
  // This entry of the plan's files holds the settings as JSON. It is empty if the operator has none.
  Path content;
  // If there are any, only the parts at these JSON pointers are set. Otherwise the whole file is replaced.
  Strings keys;
  // What the CLI has added under these top-level keys is kept.
  Strings remembered;
};
HIVE_FIELDS(SettingsCopy, content, keys, remembered);

// This is what is put into the backend's home before the agent starts. The maps' keys, and the paths in
// `kept` and `removed`, are relative to that home.
struct SetupSpec {
  // Each is made equal to the operator's file or folder, and is removed if that does not exist.
  std::map<Path, Path> copies;
  // Each gets the text of this entry of the plan's files.
  std::map<Path, Path> texts;
  std::map<Path, SettingsCopy> settings;
  Paths kept;
  Paths removed;
  Strings server_files;
  SourceLimits limits;
  // The operator has none of the files, so what was stored in the home by other means is left alone.
  bool is_empty = true;
};
HIVE_FIELDS(SetupSpec, copies, texts, settings, kept, removed, server_files, limits, is_empty);

}  // namespace hive
