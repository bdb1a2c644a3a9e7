#pragma once

#include "net/http.h"

namespace hive {

// Returns the exception being handled as a client is to see it. Call it only inside a catch block.
Rejection current_rejection();

}  // namespace hive
