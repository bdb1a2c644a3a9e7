#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "plan/plan.h"

namespace hive {

// Returns a line that names the files which have changed in the agent's home since a time of
// file_clock_now(), if there are any. It must be called inside the boundary.
std::optional<std::string> describe_stray_writes(const StrayWriteSpec& spec, std::int64_t since);

}  // namespace hive
