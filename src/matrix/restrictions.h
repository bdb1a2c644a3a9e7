#pragma once

#include <string>
#include <vector>

#include "support/yaml.h"

// These rules say how a CLI's user restricts it. docs/permissions.md describes each key.

namespace hive {

// A choice is one setting, such as a permission mode, that the launcher would otherwise override.
struct RestrictionChoice {
  // The placeholder of this name holds the user's value, if that is stricter than ours.
  std::string name;
  // These flags take the value. Each switch stands for the value that it maps to.
  Strings flags;
  StringMap switches;
  // This JSON pointer leads to the value in the CLI's settings.
  std::string setting;
  // The value may stand at any depth below that pointer.
  bool anywhere = false;
  Strings stricter;
  // These stricter values would loosen the CLI's own sandbox, so they do not count in local mode.
  Strings not_local;
  // These stricter values allow no write at all.
  Strings read_only;
  // These values ask for what the launcher does anyway.
  Strings same;
};

// A list gathers rules from all settings files, for the placeholder of its name.
struct RestrictionList {
  std::string name;
  std::string at;
  // Only the rules that start with this are taken.
  std::string prefix;
};

struct RestrictionRules {
  std::vector<RestrictionChoice> choices;
  std::vector<RestrictionList> lists;
  // Each of these variables holds JSON, which counts as the setting at the pointer that it maps to. Where a
  // posture sets the variable, it adds to the user's value. In local mode it also adds to the project's
  // settings at that pointer, of which only these values are taken.
  StringMap variables;
  Strings restricting_values;
  // The row's templates may use these placeholders too.
  Strings placeholders;
};

RestrictionRules parse_restrictions(const Node& node);

}  // namespace hive
