#pragma once

#include "plan/draft.h"
#include "plan/setup_files.h"
#include "support/json_fwd.h"

namespace hive {

// Returns each reason, with its fix, why an MCP server cannot work inside. It also brings the server's
// scripts from the CLI's own folder. `named_in` is the real path of the settings file.
Strings server_problems(Draft& draft, SetupFiles& files, const std::string& name, const Json& server,
                        const Path& named_in);

// Returns every string in a value, at any depth.
Strings strings_in(const Json& value);

}  // namespace hive
