#pragma once

#include "plan/machine.h"

namespace hive {

std::optional<Repository> probe_repository(const Path& folder, const Environment& env);
std::string probe_git_ignores(const Environment& env);

}  // namespace hive
