#include "boundary/jail/jail.h"

#include <sched.h>
#include <unistd.h>

#include "boundary/common/cpus.h"
#include "boundary/jail/cgroups.h"
#include "boundary/jail/keeper.h"
#include "plan/serialize.h"
#include "support/files.h"

namespace hive {
namespace {

ForkedKeeper fork_full_keeper() {
  const Account account{::geteuid(), ::getegid()};
  auto keeper = fork_keeper([&](const Channel& channel) { return keep_full_jail(channel, account); },
                            CLONE_NEWUSER | CLONE_NEWPID);
  run_beside_us(keeper.process.pid());
  return keeper;
}

class JailBoundary : public ForkedBoundary {
 public:
  JailBoundary(const Plan& plan, std::optional<ForkedKeeper> early) : plan_(plan), early_(std::move(early)) {}

  [[nodiscard]] bool can_leash() const override {
    // A leash lets writes to these pass. And a time limit is for the command, not for the survey.
    return !plan_.timeout &&
           std::ranges::none_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
             return is_within_any(real_path(fd_path(fd)).value_or(Path()), plan_.write_roots);
           });
  }
  void add_duties(Duties& duties) override { duties.push_back(remove_cgroups(plan_)); }

  const Child& start(const Supervisor& supervisor) override {
    const ForkedKeeper& keeper = adopt(keeper_for_tier());
    keeper.channel.send(Message::job, supervisor.agent_starts_in_foreground() ? 1 : 0, {},
                        {serialize_for_init(plan_).get()});
    return keeper.process;
  }

 private:
  ForkedKeeper keeper_for_tier() {
    if (!plan_.jail.value().has_namespaces) return fork_keeper(keep_reduced_jail);
    return early_ ? std::move(*early_) : fork_full_keeper();
  }

  const Plan& plan_;
  std::optional<ForkedKeeper> early_;
};

}  // namespace

std::optional<ForkedKeeper> start_jail_early() {
  try {
    return fork_full_keeper();
  } catch (const NotStarted&) {
    return std::nullopt;  // The plan may yet be a refusal, which is the better thing to say.
  }
}

std::unique_ptr<Boundary> jail_boundary(const Plan& plan, std::optional<ForkedKeeper> early) {
  return std::make_unique<JailBoundary>(plan, std::move(early));
}

}  // namespace hive
