#pragma once

#include <memory>

#include "plan/plan.h"

namespace hive {

// Sets aside whatever the agent leaves that the operator's own git would run, and names it.
class GitProtection {
 public:
  GitProtection() = default;
  GitProtection(const GitProtection&) = delete;
  GitProtection& operator=(const GitProtection&) = delete;
  virtual ~GitProtection() = default;

  // Checks the repositories that existed at the start. It races with the agent, so it may miss things.
  virtual void check_during_run() = 0;
  // Checks all repositories, and says what was set aside. None of the agent's processes may be left. Throws
  // if something could not be made safe.
  virtual void check_after_run() = 0;
};

// Records the repositories as they are now. The agent must not start before this has returned.
std::unique_ptr<GitProtection> protect_repositories(const ProtectedRepositories& repositories);

}  // namespace hive
