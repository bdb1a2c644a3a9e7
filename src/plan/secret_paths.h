#pragma once

#include <vector>

#include "plan/draft.h"

namespace hive {

// A file or folder of the operator's that a grant of a folder around it does not give to the agent.
struct SecretPath {
  enum class Role {
    // It is a token file, a login or someone else's work. It matters only if it exists.
    token,
    // A later launch takes its policy from it, so the agent must not be able to create or replace it either.
    config,
    // It holds the launcher's own data and sockets. A launch creates it when it is first needed.
    state,
  };

  Path real;
  Role role = Role::token;
  bool exists = false;
  // The agent may read it, and only changes are stopped.
  bool is_readable = false;
  // These are the symlinks through which the launcher finds it, each by its own real location.
  Paths links;
  // It opens `hive-launch serve`, so a boundary that would show it must not start.
  bool is_server_token = false;
};

// This is the one list that every boundary works from. A folder comes before the paths inside it. A path that
// the operator granted by its own name is readable after --read, and is left out after --write.
//
// The caller must have called grant_roots(), and must not yet have added to the plan's read roots. Throws
// the refusal if a grant names a folder of the launcher's sockets.
std::vector<SecretPath> find_secret_paths(Draft& draft);

}  // namespace hive
