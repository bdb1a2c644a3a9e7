#pragma once

#include <string>
#include <vector>

#include "policy/config.h"
#include "policy/policy.h"

namespace hive {

inline constexpr const char* project_policy_name = ".hive-launch.yaml";

// This is the policy that a repository brings. Its authors and any earlier agent chose what it says.
struct ProjectPolicy {
  Config config;
  std::string content;
};

// Looks in the workspace, and above it up to the top of the outermost repository. The outermost file comes
// first.
std::vector<ProjectPolicy> find_project_policies(const Path& workspace, const Path& home);

// Adds the project's restrictions to `policy`. Its grants are added if it is trusted, and otherwise named in
// a warning.
void follow_project_policy(const ProjectPolicy& project, bool trusted, Policy& policy);

// Returns one line for each thing that the project would allow beyond `policy`.
Strings project_grants(const ProjectPolicy& project, const Policy& policy);

// Trust holds for one path and one content.
bool is_trusted(const ProjectPolicy& project, const UserFolders& folders);
void record_trust(const ProjectPolicy& project, const UserFolders& folders);

}  // namespace hive
