#pragma once

namespace hive {

// This file appears in the sandbox's TMPDIR when the environment's start command fails. A `dial` then stops
// waiting for its server, and exits with Status::refused.
inline constexpr const char* start_failure_mark = "start.failed";

}  // namespace hive
