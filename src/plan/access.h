#pragma once

#include "plan/field_list.h"
#include "support/text.h"

namespace hive {

// These are the rules for paths and variables, as `why` explains them. The agent may learn all of it, so
// nothing here depends on whether a hidden file or a dropped variable exists.
struct AccessRules {
  std::string run;
  std::string confinement;
  // These are the paths that the agent sees.
  Paths work_folders;
  Paths writable;
  Paths readable;
  Paths read_only;
  Paths scratch;
  // This is the operator's home folder, and these are the places of their tokens and of our own files.
  Path home;
  Paths token_paths;
  Paths own_paths;
  Strings hide;
  // This maps each path that was copied in to its copy.
  std::map<Path, Path> copies;
  Strings variables;
  Strings placeholders;
};
HIVE_FIELDS(AccessRules, run, confinement, work_folders, writable, readable, read_only, scratch, home,
            token_paths, own_paths, hide, copies, variables, placeholders);

}  // namespace hive
