#pragma once

#include <functional>

#include "api/exchange.h"

namespace hive::v1 {

// Returns the lines that the command line would have printed during this request.
Strings messages_so_far();
// Answers with nothing but those lines.
void reply_done(Exchange& exchange);

// Runs work that may run an environment's set-up. If that fails, the error also has its last output.
void with_output_in_error(const std::function<void()>& work);

}  // namespace hive::v1
