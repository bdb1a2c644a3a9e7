#pragma once

#include <string>

#include "support/yaml.h"

namespace hive {

// In a transcript, the keys that have the value `outside` get the value `inside` on the way in, and the
// reverse.
struct Renaming {
  Strings keys;
  std::string outside;
  std::string inside;
};

// This says where a CLI keeps its conversations. Paths are globs, relative to the home folder.
struct ConversationRules {
  // Each match is a file or folder that belongs to one project. This is a template, which may name the
  // project's folder. It is empty if the conversations cannot be carried.
  std::string units;
  // Otherwise a unit names its project: in its file of this name, or in its own first line. The pointer leads
  // to the name if the text is JSON or YAML.
  std::string folder_file;
  std::string folder_at;
  // Only these files come back out. Each pattern starts with the unit's own name.
  Strings returns;
  // These keys are taken out of a transcript on its way out, at any depth.
  Strings strips;
  Renaming renames;
  // On the way in, the renaming applies only if this template gives a value.
  std::string renames_when;
  // The operator's CLI is run with these arguments for each conversation that comes out. <id> is its UUID.
  Strings announce;
  // With one of these among its arguments, the CLI needs all conversations at its start.
  Strings resume_args;
  // These hold conversations or parts of them, from any project.
  Strings traces;
};

ConversationRules parse_conversations(const Node& node);

}  // namespace hive
