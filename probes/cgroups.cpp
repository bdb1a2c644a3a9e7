#include "probes/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/files.h"

namespace hive {
namespace {

bool may_write(const Path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

// With cgroup v2, a cgroup that holds processes cannot have children with limits, so the agent's becomes a
// sibling of ours. It is never created further up, where the agent would escape the limits that the operator
// put on a whole slice.
std::optional<CgroupHome> unified_home(const Path& own, std::string_view controller, const Path& mounts) {
  const Path folder = own == mounts ? own : own.parent_path();
  if (!may_write(folder) || !may_write(folder / "cgroup.procs")) return std::nullopt;
  const std::string enabled = read_file(folder / "cgroup.subtree_control").value_or("");
  if (!contains(split(trim(enabled), ' '), controller)) return std::nullopt;
  return CgroupHome{folder, true};
}

}  // namespace

std::optional<CgroupHome> probe_cgroup(std::string_view own, std::string_view controller,
                                       const Path& mounts) {
  // Each line is ID:CONTROLLERS:PATH. The unified hierarchy comes last, and has no controllers.
  for (const auto& line : split(own, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(":/", first + 1);
    if (second == std::string::npos) continue;
    const Strings controllers = split(line.substr(first + 1, second - first - 1), ',');
    const std::string place = line.substr(second + 2);
    if (controllers.empty()) return unified_home(tidy(mounts / place), controller, mounts);
    if (!contains(controllers, controller)) continue;
    const Path folder = tidy(mounts / controller / place);
    return may_write(folder) && may_write(folder / "tasks") ? std::optional(CgroupHome{folder, false})
                                                            : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace hive
