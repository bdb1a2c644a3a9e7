#pragma once

#include <chrono>

#include "proxy/journal.h"
#include "proxy/redactor.h"
#include "proxy/stream.h"

namespace hive {

// Once one side has ended its output, a connection on which nothing moves for this long is closed.
constexpr std::chrono::minutes half_closed_timeout{10};

// Carries bytes both ways until both directions have ended, starting with what each stream has in its input.
// If there is a redactor, all that goes to the client passes through it.
void relay(Stream& client, Stream& server, Traffic& traffic, UpgradeRedactor* redactor = nullptr);

}  // namespace hive
