#include "boundary/jail/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include "boundary/memory_limit.h"

namespace hive {
namespace {

Path folder_of(const CgroupLimit& limit, const Plan& plan) {
  return limit.home.folder / ("hive-" + plan.run_id);
}

}  // namespace

std::vector<Fd> create_cgroups(const Plan& plan) {
  std::vector<Fd> member_files;
  for (const CgroupLimit& limit : plan.jail.value().cgroups) {
    const Path folder = folder_of(limit, plan);
    if (::mkdir(folder.c_str(), 0755) == 0) {
      // Through `tasks` a thread moves itself without the machine-wide lock, which takes milliseconds.
      const Path members = folder / (limit.home.unified ? "cgroup.procs" : "tasks");
      member_files.emplace_back(check(::open(members.c_str(), O_WRONLY | O_CLOEXEC), "open {}", members));
    } else if (errno != EEXIST) {
      check(-1, "create the cgroup {}", folder);
    }
    for (const auto& [name, value] : limit.settings) {
      // The swap files exist only where swap is accounted for.
      if (mentions(name, "sw") && ::access((folder / name).c_str(), F_OK) < 0) continue;
      write_file(folder / name, value);
    }
  }
  return member_files;
}

void join_cgroups(const std::vector<Fd>& member_files) {
  for (const Fd& members : member_files) check(::write(members.get(), "0", 1), "join a cgroup");
}

bool cgroups_have_oom_kills(const Plan& plan) {
  return std::ranges::any_of(plan.jail.value().cgroups, [&](const CgroupLimit& limit) {
    return limit.controller == "memory" && has_oom_kills(folder_of(limit, plan));
  });
}

void remove_cgroups(const Plan& plan) {
  for (const CgroupLimit& limit : plan.jail.value().cgroups) {
    const Path folder = folder_of(limit, plan);
    // A killed process leaves its cgroup a moment after it is reaped.
    for (int tries = 0; ::rmdir(folder.c_str()) < 0 && errno == EBUSY && tries < 1000; ++tries)
      ::usleep(1000);
  }
}

}  // namespace hive
