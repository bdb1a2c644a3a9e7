#include "boundary/jail/jail.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "boundary/common/prepare.h"
#include "boundary/jail/broker.h"
#include "boundary/jail/cgroups.h"
#include "boundary/jail/landlock.h"
#include "boundary/jail/mounts.h"
#include "boundary/network/doorway.h"
#include "support/namespaces.h"

namespace hive {
namespace {

constexpr int first_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;
constexpr std::string_view host_name = "hive";

void drop_privileges() {
  // With this, not even uid 0 regains a capability at exec. So the bounding set is only tidied, where we may.
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privileges");
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability) == 0;) ++capability;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capset, &header, sets.data()), "drop capabilities");
  check(::syscall(SYS_capget, &header, sets.data()), "confirm that capabilities are gone");
  if (sets[0].permitted != 0 || sets[1].permitted != 0)
    fail(Status::boundary_failed, "capabilities were not dropped");
}

// A network namespace takes as long to create as all the mounts do, so a second thread sees to it.
std::shared_ptr<Doorway> build_namespaces(const JailSpec& jail, const Doors& doors) {
  auto network = std::async(std::launch::async, [&] {
    check(::unshare(CLONE_NEWNET), "create the network namespace");
    raise_loopback();
    Fd handle(check(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace"));
    return std::pair(std::move(handle), std::make_shared<Doorway>(doors));
  });
  check(::sethostname(host_name.data(), host_name.size()), "name the jail");
  const Fd root = build_new_root(jail.mounts);
  const auto [handle, doorway] = network.get();
  check(::setns(handle.get(), CLONE_NEWNET), "enter the network namespace");
  enter_new_root(root);
  return doorway;
}

// Some hosts, WSL 2 with mirrored networking for one, already hold the one seccomp listener there can be.
Fd load_best_filter(const JailSpec& jail, const std::string& program) {
  if (auto listener = load_filter(program, true)) return std::move(*listener);
  FilterNeeds needs = FilterNeeds::of(jail);
  if (needs.shares_host)
    fail(Status::boundary_failed, "load the seccomp filter: another sandbox holds its listener");
  needs.has_broker = false;
  say(
      text("another sandbox holds the seccomp listener, so only programs that use the proxy variables have a "
           "network{}",
           needs.check_socket_files ? ", and Unix sockets are denied" : ""));
  load_filter(compile_filter(needs), false);
  return {};
}

class JailBoundary : public ForkedBoundary {
 public:
  explicit JailBoundary(const Plan& plan)
      : plan_(plan), jail_(plan.jail.value()), operator_{::geteuid(), ::getegid()} {}

  void add_duties(Duties& duties) override { duties.push_back(remove_cgroups(plan_)); }

  const Child& start(const Supervisor& supervisor) override {
    return fork_keeper(
        supervisor, [&](const Channel& channel) { return build_and_keep(channel, supervisor); },
        jail_.has_namespaces ? first_namespaces : 0);
  }

 private:
  [[nodiscard]] int build_and_keep(const Channel& channel, const Supervisor& supervisor) const {
    if (jail_.has_namespaces) map_own_account(operator_.uid, operator_.gid);
    const std::vector<Fd> cgroups = create_cgroups(plan_);
    const Doors& doors = plan_.egress.value().doors;
    const auto doorway =
        jail_.has_namespaces ? build_namespaces(jail_, doors) : std::make_shared<Doorway>(doors);
    write_inside_files(plan_);
    const Fd ruleset = build_ruleset(jail_);
    const FilterNeeds needs = FilterNeeds::of(jail_);
    const std::string filter =
        needs.shares_host ? compile_filter(needs) : full_jail_filter(needs.check_socket_files);
    drop_privileges();

    auto handover = Channel::pair();
    const auto become_agent = [&] {
      join_cgroups(cgroups);
      if (const auto& most = jail_.process_limit) limit_processes(*most);
      enforce_ruleset(ruleset);
      if (const Fd listener = load_best_filter(jail_, filter))
        handover.second.send(0, 0, {}, {listener.get()});
      exec(plan_.command);
    };
    const auto start_broker = [&] {
      handover.second.close();
      doorway->serve_published_ports();
      // If the broker ends, the calls that it would answer fail.
      std::thread([&jail = jail_, doorway, from_agent = std::move(handover.first)] {
        if (auto packet = from_agent.receive(); packet && !packet->descriptors.empty()) {
          run_broker(std::move(packet->descriptors[0]), jail, *doorway);
        }
      }).detach();
    };
    return keep(channel, supervisor.terminal(),
                {.timeout = plan_.timeout,
                 .give_terminal = supervisor.agent_starts_in_foreground(),
                 .doors = doorway->take_doors(),
                 .become_agent = become_agent,
                 .after_start = start_broker});
  }

  static void limit_processes(rlim_t most) {
    constexpr rlim_t keepers_threads = 2;  // They count, being in the same user namespace.
    rlimit limit{};
    check(::getrlimit(RLIMIT_NPROC, &limit), "limit processes");
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most + keepers_threads);
    check(::setrlimit(RLIMIT_NPROC, &limit), "limit processes");
  }

  const Plan& plan_;
  const JailSpec& jail_;
  Account operator_;
};

}  // namespace

std::unique_ptr<Boundary> jail_boundary(const Plan& plan) {
  return std::make_unique<JailBoundary>(plan);
}

}  // namespace hive
