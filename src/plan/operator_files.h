#pragma once

#include "plan/draft.h"
#include "support/json_fwd.h"

namespace hive {

// Returns where the operator keeps what is usually at `relative` in the home folder. A variable such as
// XDG_CONFIG_HOME may have moved it.
Path operators_path(const Draft& draft, const Path& relative);

// Reads the operator's JSON or TOML file that is usually at `relative`. A missing file gives an empty object.
// One that cannot be parsed is refused, because it may hold a deny rule or the choice of a provider.
Json read_operators_settings(const Draft& draft, const Path& relative);

}  // namespace hive
