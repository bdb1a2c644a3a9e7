#pragma once

#include <string>
#include <vector>

#include "support/text.h"

namespace hive {

// This is something that a run has set aside.
struct SetAside {
  Path file;
  // This is where it would be in effect.
  Path place;
  // This is its text, or the name of its kind.
  std::string content;
  bool is_settings = false;
};

// Throws unless the file has a name that a run gives to what it sets aside.
SetAside describe_set_aside(const Path& file);
// Finds what was set aside in the repositories in and around a workspace, the oldest first.
std::vector<SetAside> find_set_aside(const Path& workspace, const Paths& git_folders);

// Puts it into effect, and makes the runs that are under way accept it. What it displaces is set aside in
// turn.
void adopt(const SetAside& item, const Path& records);

}  // namespace hive
