#pragma once

#include <functional>

#include "support/process.h"

namespace hive {

// Runs a full-screen program on a pty until `is_done`, then ends it. Enter is pressed once for each of
// `questions` that appears. Gives the screen's text as `err`.
Captured run_on_terminal(const Command& command, Strings questions, const std::function<bool()>& is_done,
                         Duration limit);

}  // namespace hive
