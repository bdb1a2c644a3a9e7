#pragma once

#include "plan/machine.h"
#include "support/environment.h"

namespace hive {

// This record lists the files that `serve --token-file` has been given, under "files". It outlasts the
// server, because a token file also serves the next start.
inline Path server_tokens_record(const UserFolders& folders) {
  return folders.state / "servers" / "tokens.json";
}

// Some of the files may be gone. Throws the refusal if a record is damaged.
Paths server_token_files(Machine& machine, const UserFolders& folders);

}  // namespace hive
