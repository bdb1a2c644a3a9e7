#pragma once

#include <optional>

#include "support/fd.h"
#include "support/text.h"

namespace hive {

// Keeps every agent from a `hive-launch serve`. Proxies refuse the listener's port for as long as the result
// is open, and all later launches hide the token file, whose path must be absolute. Throws if others can read
// that file, or if a run that is under way can.
//
// The caller must not have accepted a connection yet.
[[nodiscard]] Fd register_server(const Fd& listener, const std::optional<Path>& token_file);

}  // namespace hive
