#include "plan/profile.h"

namespace hive {

Profile Profile::for_kick(Path home, Paths secrets) {
  return {.private_home = std::move(home),
          .has_managed_workspace = true,
          .shares_operator_setup = false,
          .borrows_login = true,
          .scales_limits = false,
          .secrets = std::move(secrets)};
}

Profile Profile::for_sandbox(Path home, Paths secrets) {
  Profile profile = for_kick(std::move(home), std::move(secrets));
  profile.borrows_login = false;
  profile.shares_toolchains = false;
  profile.protects_workspace = false;
  profile.runs_exec_server = true;
  return profile;
}

}  // namespace hive
