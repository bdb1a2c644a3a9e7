#include "boundary/jail/cgroups.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "boundary/boundary.h"
#include "probes/systemd.h"
#include "support/files.h"

namespace hive {
namespace {

const CgroupHome* scope_home(const Plan& plan) {
  const std::vector<CgroupLimit>& limits = plan.jail.value().cgroups;
  return !limits.empty() && limits.front().home.scope ? &limits.front().home : nullptr;
}

// A cgroup that holds a process cannot hand controllers to its children, so init moves to a child too.
void prepare_scope(const Plan& plan, const Path& scope) {
  check(::mkdir((scope / "init").c_str(), 0755), "create a cgroup in {}", scope);
  write_file(scope / "init/cgroup.procs", "0");
  std::string controllers;
  for (const CgroupLimit& limit : plan.jail.value().cgroups) controllers += text("+{} ", limit.controller);
  write_file(scope / "cgroup.subtree_control", controllers);
  // The agent can make init start a thread, with each connection that blocks.
  if (mentions(controllers, "pids")) write_file(scope / "init/pids.max", "1024");
}

}  // namespace

void move_into_scope(const Plan& plan, pid_t init) {
  try {
    if (const CgroupHome* home = scope_home(plan))
      start_scope(home->scope.value(), scope_name(plan.run_id), init);
  } catch (const Error& error) {
    throw NotStarted(error.what());
  }
}

std::vector<Fd> create_cgroups(const Plan& plan) {
  if (const CgroupHome* home = scope_home(plan)) prepare_scope(plan, home->folder / scope_name(plan.run_id));
  std::vector<Fd> member_files;
  for (const CgroupLimit& limit : plan.jail.value().cgroups) {
    const Path folder = agents_cgroup(limit.home, plan.run_id);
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

// A namespace begins at its maker's cgroup. Init must stay out of the agent's, so a child makes it.
void enter_cgroup_namespace(const std::vector<Fd>& member_files) {
  const auto ends = Channel::pair();
  Child maker = fork_child([&] {
    return report_failure_to(ends.second, [&] {
      join_cgroups(member_files);
      check(::unshare(CLONE_NEWCGROUP), "create a cgroup namespace");
      const Fd made(check(::open("/proc/self/ns/cgroup", O_RDONLY | O_CLOEXEC), "open the cgroup namespace"));
      ends.second.send(InitMessageType::ready, 0, {}, {made.get()});
    });
  });
  maker.wait();
  const auto answer = wait_readable({ends.first.fd()}, Clock::now()) ? ends.first.receive() : std::nullopt;
  if (!answer || !answer->is(InitMessageType::ready))
    fail(Status::boundary_failed, "{}", answer ? answer->text : "create a cgroup namespace");
  check(::setns(answer->descriptors.at(0).get(), CLONE_NEWCGROUP), "enter the cgroup namespace");
}

void join_cgroups(const std::vector<Fd>& member_files) {
  for (const Fd& members : member_files) check(::write(members.get(), "0", 1), "join a cgroup");
}

void remove_cgroups(const Plan& plan) {
  // systemd removes a scope once it is empty.
  if (scope_home(plan) != nullptr) return;
  for (const CgroupLimit& limit : plan.jail.value().cgroups) {
    const Path folder = agents_cgroup(limit.home, plan.run_id);
    // A killed process leaves its cgroup a moment after it is reaped.
    for (int tries = 0; ::rmdir(folder.c_str()) < 0 && errno == EBUSY && tries < 1000; ++tries)
      ::usleep(1000);
  }
}

}  // namespace hive
