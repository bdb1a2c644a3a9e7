#pragma once

#include <set>

#include "plan/proxy_spec.h"
#include "policy/git_location.h"

namespace hive {

// Knows which repositories the operator's credentials are for, and remembers the workspace's forks and pushes
// from run to run. A repository is named as GitLocation::repository() does. Any thread may call it.
class Coverage {
 public:
  explicit Coverage(const GitSpec& spec);

  [[nodiscard]] GitAccess access_to(const std::string& repository) const;
  // Says why the repository does not have that access, and names the flag that gives it.
  [[nodiscard]] std::optional<std::string> denial(const std::string& repository, GitAccess wanted) const;
  // Returns the place to run ssh for. It is the operator's own remote where there is one, so that the agent
  // chooses neither the user nor the port.
  [[nodiscard]] GitLocation ssh_location(const GitLocation& asked) const;
  // Returns the repositories from which this one may have been forked: its parent, and the other remotes.
  [[nodiscard]] std::vector<GitLocation> relatives_of(const GitLocation& location) const;

  void add_fork(const std::string& fork, const std::string& parent);
  // Returns the commits that the workspace has brought to the repository, and the refs that it has made
  // there.
  [[nodiscard]] std::set<std::string> pushed(const std::string& repository) const;
  void set_pushed(const std::string& repository, const Strings& names, bool were_pushed);
  // Tells whether a pull request may come from this repository. A fork need not have its parent's name.
  [[nodiscard]] bool covers_owner_of(const std::string& repository) const;

 private:
  [[nodiscard]] GitAccess granted_access(const std::string& repository) const;
  [[nodiscard]] std::optional<std::string> parent_of(const std::string& repository) const;

  const GitSpec& spec_;
  std::vector<std::pair<GitLocation, GitAccess>> remotes_;
  std::vector<GitLocation> patterns_;
};

}  // namespace hive
