#include "boundary/jail/keeper.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "boundary/common/prepare.h"
#include "boundary/jail/cgroups.h"
#include "boundary/jail/landlock.h"
#include "boundary/jail/mounts.h"
#include "boundary/jail/syscall_broker.h"
#include "boundary/proxy_listeners.h"
#include "plan/serialize.h"
#include "support/namespaces.h"

namespace hive {
namespace {

constexpr std::string_view host_name = "hive";

// Where we may. It bounds only what exec grants, so we keep the capabilities that we have.
void empty_bounding_set() {
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability) == 0;) ++capability;
}

void drop_privileges() {
  // With this, not even uid 0 regains a capability at exec, whatever the bounding set.
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privileges");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capset, &header, sets.data()), "drop capabilities");
  check(::syscall(SYS_capget, &header, sets.data()), "confirm that capabilities are gone");
  if (sets[0].permitted != 0 || sets[1].permitted != 0)
    fail(Status::boundary_failed, "capabilities were not dropped");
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

void limit_processes(rlim_t most) {
  constexpr rlim_t keeper = 1;  // It counts, being in the same user namespace.
  rlimit limit{};
  check(::getrlimit(RLIMIT_NPROC, &limit), "limit processes");
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most + keeper);
  check(::setrlimit(RLIMIT_NPROC, &limit), "limit processes");
}

// `new_root` is there in the full tier.
int keep_jail(const Channel& supervisor, const Fd& new_root) {
  const Terminal terminal;
  empty_bounding_set();  // While the plan is still being made.
  const auto job = supervisor.receive();
  if (!job) return 0;  // The plan was a refusal.
  const Plan plan = parse_plan_for_init(job->descriptors.at(0));
  const JailSpec& jail = plan.jail.value();
  const std::vector<Fd> cgroups = create_cgroups(plan);
  const auto listeners = std::make_shared<ProxyListeners>(plan.proxy.value().listeners);
  if (jail.has_namespaces) enter_new_root(new_root, jail.mounts);
  write_inside_files(plan);
  const Fd ruleset = build_ruleset(jail);
  const FilterNeeds needs = FilterNeeds::of(jail);
  const std::string filter =
      needs.shares_host ? compile_filter(needs) : full_jail_filter(needs.check_socket_files);
  drop_privileges();

  auto handover = Channel::pair();
  const auto confine = [&] {
    join_cgroups(cgroups);
    if (const auto& most = jail.process_limit) limit_processes(*most);
    enforce_ruleset(ruleset);
    if (const Fd listener = load_best_filter(jail, filter)) handover.second.send(0, 0, {}, {listener.get()});
  };
  const auto start_broker = [&] {
    handover.second.close();
    listeners->serve_published_ports();
    auto packet = handover.first.receive();
    if (!packet || packet->descriptors.empty()) return Standby{};
    return broker_on_call(std::move(packet->descriptors[0]), jail, listeners);
  };
  return keep(supervisor, terminal,
              {.command = plan.command,
               .timeout = plan.timeout,
               .give_terminal = job->value != 0,
               .listeners = listeners->take_sockets(),
               .before_exec = confine,
               .after_start = start_broker});
}

}  // namespace

int keep_full_jail(const Channel& supervisor, Account account) {
  map_own_account(account.uid, account.gid);
  check(::unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS), "create namespaces");
  raise_loopback();
  check(::sethostname(host_name.data(), host_name.size()), "name the jail");
  return keep_jail(supervisor, start_new_root());
}

int keep_reduced_jail(const Channel& supervisor) {
  return keep_jail(supervisor, {});
}

}  // namespace hive
