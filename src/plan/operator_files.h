#pragma once

#include "plan/draft.h"
#include "support/json_fwd.h"

namespace hive {

// Returns where the operator keeps what is usually at `relative` in the home folder. A variable such as
// XDG_CONFIG_HOME may have moved it.
Path operators_path(const Draft& draft, const Path& relative);

// Reads a file that is to be copied inside. If an agent could write the operator's dotfiles, its path or the
// files that name it may now lead anywhere. Such a file is named in a warning, and counts as empty.
std::string read_file_to_copy(Draft& draft, const Path& path, const Paths& named_in = {});

// Reads the operator's JSON or TOML file that is usually at `relative`. A missing file gives an empty object.
// One that cannot be parsed is refused, because it may hold a deny rule or the choice of a provider.
Json read_operators_settings(const Draft& draft, const Path& relative);

}  // namespace hive
