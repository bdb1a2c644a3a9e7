#include "probes/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/cgroups.h"
#include "support/files.h"

namespace hive {
namespace {

bool may_write(const Path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

Strings words_in(const Path& file) {
  return split(trim(read_file(file).value_or("")), ' ');
}

// Cgroup v2 spells no limit as `max`, and v1 as -1 or as a number near 2^63.
std::optional<std::uint64_t> limit_in(const Path& file) {
  const Strings words = words_in(file);
  const auto amount = words.empty() ? std::nullopt : whole_number<std::uint64_t>(words[0]);
  if (!amount || *amount >= std::uint64_t{1} << 62) return std::nullopt;
  return words.size() < 2 ? *amount
                          : *amount * cpu_period / whole_number<std::uint64_t>(words[1]).value_or(cpu_period);
}

std::optional<CgroupHome> if_limited(const Path& own, bool unified,
                                     std::initializer_list<const char*> files) {
  const bool is_limited =
      std::ranges::any_of(files, [&](const char* file) { return limit_in(own / file).has_value(); });
  return is_limited ? std::optional(CgroupHome{own, unified}) : std::nullopt;
}

// The scope goes into the caller's own slice if the manager has that, so that the slice's limits go on
// holding.
CgroupHome home_in_slice(const Path& own, const SystemdManager& manager, const Path& mounts) {
  const Path top = tidy(mounts / manager.cgroup);
  Path slice = top;
  for (const Path& name : is_within(own, top) ? own.lexically_relative(top) : Path()) {
    if (name.extension() != ".slice") break;
    slice /= name;
  }
  if (slice == top) slice /= manager.cgroup.empty() ? "system.slice" : "app.slice";
  return {slice, true, ScopeRequest{manager.busctl, manager.bus, slice.filename()}};
}

// A cgroup that holds processes cannot have children with limits, so without systemd the agent's becomes a
// sibling of ours.
std::optional<CgroupHome> home_beside(const Path& own, std::string_view controller, const Path& mounts) {
  const Path folder = own == mounts ? own : own.parent_path();
  const bool is_ours = may_write(folder) && may_write(folder / "cgroup.procs");
  return is_ours && contains(words_in(folder / "cgroup.subtree_control"), controller)
             ? std::optional(CgroupHome{folder, true})
             : std::nullopt;
}

CgroupFacts unified_facts(const Path& own, std::string_view controller,
                          const std::optional<SystemdManager>& manager, const Path& mounts) {
  CgroupFacts facts{.limited_own = if_limited(own, true, {"memory.max", "memory.high", "cpu.max"})};
  if (!manager) {
    facts.home = home_beside(own, controller, mounts);
  } else if (contains(words_in(mounts / manager->cgroup / "cgroup.controllers"), controller)) {
    facts.home = home_in_slice(own, *manager, mounts);
  } else {
    facts.obstacle = Answer::no(text("systemd does not delegate the {} controller to you", controller),
                                "have an administrator add it to Delegate= of user@.service");
  }
  for (Path left = own; facts.home && !is_within(facts.home->folder, left); left = left.parent_path()) {
    for (const char* file : {"memory.max", "memory.high", "memory.swap.max", "cpu.max", "pids.max"}) {
      const auto amount = limit_in(left / file);
      if (!amount) continue;
      std::uint64_t& least = facts.callers_limits.try_emplace(file, *amount).first->second;
      least = std::min(least, *amount);
    }
    if (words_in(left / "io.max").empty() && words_in(left / "cpuset.cpus").empty()) continue;
    facts.home.reset();
    facts.obstacle = Answer::no("the agent would leave the limits on I/O or on CPUs that your own cgroup has",
                                "put the limit on that cgroup");
  }
  return facts;
}

}  // namespace

CgroupFacts probe_cgroup(std::string_view own, std::string_view controller,
                         const std::optional<SystemdManager>& manager, const Path& mounts) {
  const auto found = find_cgroup(own, controller, mounts);
  if (!found) return {};
  const Path& folder = found->folder;
  if (found->unified) return unified_facts(folder, controller, manager, mounts);
  CgroupFacts facts{.limited_own = if_limited(folder, false, {"memory.limit_in_bytes", "cpu.cfs_quota_us"})};
  if (may_write(folder) && may_write(folder / "tasks")) facts.home = CgroupHome{folder, false};
  return facts;
}

}  // namespace hive
