#pragma once

#include <functional>

#include "support/process.h"

namespace hive {

// Runs a full-screen program on a pty until `is_done` returns true, and then ends it. Enter is pressed once
// for each of `questions` that appears. The last text on the screen is returned as `err`.
Captured run_on_terminal(const Command& command, Strings questions, const std::function<bool()>& is_done,
                         Duration limit);

}  // namespace hive
