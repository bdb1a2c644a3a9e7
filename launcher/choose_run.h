#pragma once

#include "launcher/arguments.h"
#include "support/json.h"

// These find the run that a command means: the one that --run names, or the one in the current workspace.
namespace hive {

inline constexpr FlagSpec run_flag{
    "run", "ID", "this run, kick or named sandbox, and not the one in the current workspace"};

// Returns the real path of the folder in which the command is taken to be given.
Path current_workspace();

// Returns the statuses of the chosen runs that are under way. There are several only for a named sandbox,
// whose own run then comes first. Throws if several could be meant.
std::vector<Json> chosen_runs(const Arguments& arguments);

// Returns the log of the chosen run, or of the last one here if none is under way.
std::optional<Path> chosen_log(const Arguments& arguments);
// Returns the log of a kick, of a named sandbox's last start, or of the run whose id begins with this.
std::optional<Path> named_log(const std::string& name);

}  // namespace hive
