#include "boundary/jail/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include "boundary/common/memory.h"

namespace hive {
namespace {

Path folder_of(const CgroupLimit& limit, const Plan& plan) {
  return limit.home.folder / ("hive-" + plan.run_id);
}

class CgroupRemoval : public Duty {
 public:
  explicit CgroupRemoval(const Plan& plan) : plan_(plan) {}

  void end() override {
    for (const CgroupLimit& limit : plan_.jail.value().cgroups) {
      const Path folder = folder_of(limit, plan_);
      if (limit.controller == "memory" && was_out_of_memory(folder)) say(out_of_memory_notice);
      // A killed process leaves its cgroup a moment after it is reaped.
      for (int tries = 0; ::rmdir(folder.c_str()) < 0 && errno == EBUSY && tries < 1000; ++tries)
        ::usleep(1000);
    }
  }

 private:
  const Plan& plan_;
};

}  // namespace

std::vector<Fd> create_cgroups(const Plan& plan) {
  std::vector<Fd> listeners;
  for (const CgroupLimit& limit : plan.jail.value().cgroups) {
    const Path folder = folder_of(limit, plan);
    if (::mkdir(folder.c_str(), 0755) == 0) {
      // Through `tasks` a thread moves itself without the machine-wide lock, which takes milliseconds.
      const Path listener = folder / (limit.home.unified ? "cgroup.procs" : "tasks");
      listeners.emplace_back(check(::open(listener.c_str(), O_WRONLY | O_CLOEXEC), "open {}", listener));
    } else if (errno != EEXIST) {
      check(-1, "create the cgroup {}", folder);
    }
    for (const auto& [name, value] : limit.settings) {
      // The swap files exist only where swap is accounted for.
      if (mentions(name, "sw") && ::access((folder / name).c_str(), F_OK) < 0) continue;
      write_file(folder / name, value);
    }
  }
  return listeners;
}

void join_cgroups(const std::vector<Fd>& listeners) {
  for (const Fd& listener : listeners) check(::write(listener.get(), "0", 1), "join a cgroup");
}

std::unique_ptr<Duty> remove_cgroups(const Plan& plan) {
  return std::make_unique<CgroupRemoval>(plan);
}

}  // namespace hive
