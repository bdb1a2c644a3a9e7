#include "boundary/jail/jail.h"

#include <sched.h>
#include <unistd.h>

#include "boundary/jail/cgroups.h"
#include "boundary/jail/setup.h"
#include "plan/serialize.h"

namespace hive {
namespace {

ForkedInit fork_jail_init(bool has_namespaces, InitMain run_init) {
  const auto account = has_namespaces ? std::optional(Account{::geteuid(), ::getegid()}) : std::nullopt;
  return fork_init([&](const Channel& supervisor) { set_up_jail(supervisor, account, run_init); },
                   has_namespaces ? CLONE_NEWUSER | CLONE_NEWPID : 0);
}

class JailBoundary : public ForkedBoundary {
 public:
  JailBoundary(const Plan& plan, InitMain run_init, std::optional<ForkedInit> early)
      : plan_(plan), run_init_(run_init), early_(std::move(early)) {}

  const Child& start(bool is_interactive) override {
    const bool is_full = plan_.jail.value().has_namespaces;
    const ForkedInit& init =
        adopt(is_full && early_ ? std::move(*early_) : fork_jail_init(is_full, run_init_));
    move_into_scope(plan_, init.process.pid());
    init.channel.send(InitMessageType::plan, is_interactive ? 1 : 0, {}, {serialize_for_init(plan_).get()});
    return init.process;
  }

  void clean_up() override { remove_cgroups(plan_); }

 private:
  const Plan& plan_;
  InitMain run_init_;
  std::optional<ForkedInit> early_;
};

}  // namespace

std::optional<ForkedInit> start_jail_early(InitMain run_init) {
  try {
    return fork_jail_init(true, run_init);
  } catch (const NotStarted&) {
    return std::nullopt;  // The request may yet be refused, and that would be the more useful message.
  }
}

std::unique_ptr<Boundary> jail_boundary(const Plan& plan, InitMain run_init,
                                        std::optional<ForkedInit> early) {
  return std::make_unique<JailBoundary>(plan, run_init, std::move(early));
}

}  // namespace hive
