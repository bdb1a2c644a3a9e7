#pragma once

#include "verify/verify.h"

namespace hive {

// Runs the CLI plain and confined in one richly set-up home, and adds to `trial` whether the model was sent
// the same and whether the same happened on the disk. `program` is the CLI on the host.
void compare_with_plain_run(const Backend& backend, const std::optional<Path>& program,
                            const VerifyOptions& options, Trial& trial);

}  // namespace hive
