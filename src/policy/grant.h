#pragma once

#include "policy/config.h"
#include "policy/policy.h"

namespace hive {

// One thing that the operator allows or denies while a run is under way.
struct Grant {
  enum class Kind { host, host_port, publish, read, git, git_repo };

  bool allows = true;
  Kind kind = Kind::host;
  // A path is absolute.
  std::string value;

  // Returns the flag that has the same effect at a launch, without its dashes.
  [[nodiscard]] std::string flag() const;
  // In a named sandbox, each agent has a proxy of its own, while published ports and files are shared.
  [[nodiscard]] bool concerns_proxy() const { return kind != Kind::publish && kind != Kind::read; }
  [[nodiscard]] bool concerns_git() const { return kind == Kind::git || kind == Kind::git_repo; }
  // Throws if the value is malformed.
  void apply_to(Policy& policy) const;
};
inline constexpr Names<Grant::Kind, 6> grant_kind_names{"kind of grant",
                                                        {{{Grant::Kind::host, "host"},
                                                          {Grant::Kind::host_port, "host-port"},
                                                          {Grant::Kind::publish, "publish"},
                                                          {Grant::Kind::read, "read"},
                                                          {Grant::Kind::git, "git"},
                                                          {Grant::Kind::git_repo, "git-repo"}}}};

// Raises or lowers the git access in a policy.
void apply_git_grant(const Grant& grant, Policy& policy);

// Saved grants are in a file beside the config, one to a line, so that no edit of ours touches a comment.
Path saved_grants_file(const UserFolders& folders);
// Keeps a grant for a workspace, in place of the one that it reverses. Only a host's denial is kept itself.
// Returns false for another denial that reverses nothing.
bool save_grant(const UserFolders& folders, const Path& workspace, const Grant& grant);
// Adds those that were saved for the policy's workspace, or for a folder above it.
void read_saved_grants(const UserFolders& folders, Policy& policy);

}  // namespace hive
