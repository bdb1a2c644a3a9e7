#pragma once

#include "api/route.h"

namespace hive {

// A shell in a sandbox, over a WebSocket. It ends when that closes.
Route terminal_route();

}  // namespace hive
