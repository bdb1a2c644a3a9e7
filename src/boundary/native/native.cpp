#include "boundary/native/native.h"

#include "boundary/common/keeper.h"
#include "boundary/common/supervisor.h"
#include "boundary/git/guard.h"

namespace hive {

int run_native(const Plan& plan) {
  if (!plan.timeout && plan.repositories.work_folders.empty()) exec(plan.command);

  Duties duties;
  duties.push_back(guard_repositories(plan.repositories));
  Warden warden(std::move(duties));
  Supervisor supervisor;
  auto ends = Channel::pair();
  Child keeper = fork_child([&] {
    close_all_except({ends.second.fd(), supervisor.terminal().fd()});
    if (!await_start(ends.second)) return exit_code(Status::boundary_failed);
    return keep(ends.second, supervisor.terminal(),
                {.timeout = plan.timeout,
                 .give_terminal = supervisor.agent_starts_in_foreground(),
                 .become_agent = [&] { exec(plan.command); }});
  });
  ends.second.close();
  warden.await_start(&keeper);
  const auto status = supervisor.supervise(ends.first, plan.timeout);
  ends.first.close();
  const int keepers_status = keeper.wait();
  return warden.finish() ? status.value_or(keepers_status) : exit_code(Status::boundary_failed);
}

}  // namespace hive
