#pragma once

#include "support/json.h"

namespace hive {

// Sends SIGTERM to a busy kick, waits for its end, and returns its entry. The kick may still have ended in
// another way first. Returns nothing if it had already ended. Throws if there is no such kick.
std::optional<Json> cancel_kick(const std::string& id);

}  // namespace hive
