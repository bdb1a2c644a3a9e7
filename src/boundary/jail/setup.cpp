#include "boundary/jail/setup.h"

#include <sched.h>
#include <unistd.h>

#include "boundary/jail/cgroups.h"
#include "boundary/jail/filter.h"
#include "boundary/jail/landlock.h"
#include "boundary/jail/mounts.h"
#include "boundary/jail/privileges.h"
#include "boundary/jail/syscall_broker.h"
#include "boundary/limit_report.h"
#include "boundary/proxy_listeners.h"
#include "plan/serialize.h"
#include "support/files.h"
#include "support/namespaces.h"

namespace hive {
namespace {

void create_namespaces(Account account) {
  constexpr std::string_view host_name = "hive";
  map_own_account(account.uid, account.gid);
  check(::unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS), "create namespaces");
  raise_loopback();
  check(::sethostname(host_name.data(), host_name.size()), "name the jail");
}

BrokerFolders open_broker_folders(const Plan& plan) {
  BrokerFolders folders{.temp = plan.run_files};
  for (const Mount& mount : plan.jail.value().mounts) {
    if (mount.kind == Mount::Kind::write) folders.write_roots.push_back(open_exactly(mount.target));
  }
  return folders;
}

// The kernel counts no refusals for RLIMIT_NPROC, so all that we know is how many pids it has handed out.
void report_process_limit(const Channel& supervisor, std::uint64_t limit) {
  const auto used = whole_number<std::uint64_t>(trim(read_file("/proc/sys/kernel/ns_last_pid").value_or("")));
  // The broker's threads count against the limit too.
  constexpr std::uint64_t own_threads = 2;
  if (used && *used + own_threads >= limit)
    supervisor.send(InitMessageType::near_pids, static_cast<int>(limit));
}

std::string filter_for(const JailSpec& jail) {
  const FilterNeeds needs = FilterNeeds::of(jail);
  return needs.shares_host || !needs.has_broker ? compile_filter(needs)
                                                : full_jail_filter(needs.check_socket_files);
}

// Returns the listener for the system-call broker. There can be only one in a process's chain of filters, and
// some hosts hold it already, such as WSL 2 with mirrored networking. The full tier then goes without.
Fd load_best_filter(const JailSpec& jail, const std::string& program) {
  if (auto listener = load_filter(program, jail.has_broker)) return std::move(*listener);
  FilterNeeds needs = FilterNeeds::of(jail);
  if (needs.shares_host)
    fail(Status::boundary_failed,
         "load the seccomp filter: another sandbox holds its listener; if that is a container of ours, start "
         "it with --no-notifications");
  needs.has_broker = false;
  say(
      text("another sandbox holds the seccomp listener, so only programs that use the proxy variables have a "
           "network{}",
           needs.check_socket_files ? ", and Unix sockets are denied" : ""));
  load_filter(compile_filter(needs), false);
  return {};
}

}  // namespace

void set_up_jail(const Channel& supervisor, std::optional<Account> account_to_map, InitMain run_init) {
  // These steps need no plan, so they overlap with the launcher's making of it.
  const bool is_full = account_to_map.has_value();
  if (is_full) create_namespaces(*account_to_map);
  const Fd new_root = is_full ? start_new_root() : Fd();
  const Terminal terminal;
  empty_bounding_set();

  const auto packet = supervisor.receive();
  if (!packet) return;  // The request was refused.
  const Plan plan = parse_plan_for_init(packet->descriptors.at(0));
  const JailSpec& jail = plan.jail.value();
  if (jail.has_namespaces != is_full) fail(Status::boundary_failed, "the plan is for the jail's other tier");

  // These steps need the host's files or our capabilities, and the last one gives the capabilities up.
  const std::vector<Fd> cgroups = create_cgroups(plan);
  if (is_full && !jail.shown_cgroups.empty()) enter_cgroup_namespace(cgroups);
  const auto listeners = std::make_shared<ProxyListeners>(plan.proxy.value().listeners);
  if (is_full) enter_new_root(new_root, jail.mounts);
  write_inside_files(plan);
  const Command command = with_own_tools(plan.command, plan.run_files);
  const Fd ruleset = build_ruleset(jail);
  const std::string filter = filter_for(jail);
  BrokerFolders folders = is_full ? BrokerFolders{} : open_broker_folders(plan);
  const LimitCounters counters(jail.shown_cgroups);
  drop_privileges(is_full ? KeptPrivilege::tracing : KeptPrivilege::none);

  // These steps run in the agent's process. Init stays outside the limits, Landlock and the filter, so that
  // the agent can neither starve it nor signal it, and so that it can make calls on the agent's behalf.
  auto handover = Channel::pair();
  const auto confine_agent = [&] {
    drop_privileges(KeptPrivilege::none);
    join_cgroups(cgroups);
    if (jail.process_limit) limit_processes(*jail.process_limit);
    enforce_ruleset(ruleset);
    if (const Fd calls = load_best_filter(jail, filter)) handover.second.send(0, 0, {}, {calls.get()});
  };

  // These steps start threads in init, which is safe only once the agent's process exists.
  const auto start_services = [&] {
    handover.second.close();
    if (listeners->spec().publishes) listeners->serve_published_ports();
    auto calls = handover.first.receive();
    if (!calls || calls->descriptors.empty()) return DeferredTask{};
    return start_broker_at_first_call(std::move(calls->descriptors[0]), FilterNeeds::of(jail), supervisor,
                                      listeners, std::move(folders));
  };
  const auto report = [&] {
    report_limits(supervisor, counters, jail.mounts);
    if (jail.process_limit) report_process_limit(supervisor, *jail.process_limit);
  };

  run_init(supervisor, {.command = command,
                        .terminal = terminal,
                        .timeout = plan.timeout,
                        .give_terminal = packet->value != 0,
                        .listeners = listeners->take_sockets(),
                        .network = listeners.get(),
                        .stray_writes = plan.stray_writes,
                        .ca_files = plan.ca_files,
                        .before_exec = confine_agent,
                        .after_start = start_services,
                        .after_end = report});
}

}  // namespace hive
