#pragma once

#include <string>

namespace hive {

// The code below the API explains itself on standard error, as it does to a user at a terminal. These
// functions let a connection's process put those lines in its answer too.

// Sends standard error to a buffer from now on.
void collect_said();
// Returns the last 64 KiB of what was written there during this request.
std::string said_so_far();
// Passes the buffer on to the real standard error, and empties it.
void flush_said();

}  // namespace hive
