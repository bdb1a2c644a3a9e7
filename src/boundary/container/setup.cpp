#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "boundary/container/container.h"
#include "boundary/jail/syscall_broker.h"
#include "boundary/limit_report.h"
#include "boundary/proxy_listeners.h"
#include "plan/serialize.h"
#include "probes/marker.h"
#include "probes/namespaces.h"

namespace hive {
namespace {

// The image's own variables apply unless the plan sets them. Proxy variables are left out, because an engine
// may copy them from the operator's environment, with a password in them.
void add_image_environment(Command& command) {
  for (const auto& [name, value] : current_environment()) {
    if (!lower(name).ends_with("_proxy")) command.env.emplace(name, value);
  }
}

// The operator's terminal cannot be the controlling terminal of a second session, so the agent gets one of
// the container's own.
void open_own_terminal(const Channel& supervisor) {
  int ours = -1;
  int theirs = -1;
  check(::openpty(&theirs, &ours, nullptr, nullptr, nullptr), "open a terminal in the container");
  const Fd slave(ours);
  const Fd master(theirs);
  if (::getsid(0) != ::getpid()) check(::setsid(), "start a session");
  check(::ioctl(slave.get(), TIOCSCTTY, 0), "take the container's terminal");
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::isatty(fd) != 0) check(::dup2(slave.get(), fd), "use the container's terminal");
  }
  supervisor.send(InitMessageType::terminal, 0, {}, {master.get()});
}

// Only from inside can we tell whether a CLI's own sandbox is able to start in this container.
Command choose_posture(const Plan& plan, const Channel& supervisor) {
  const auto& nested = plan.container.value().nested;
  if (!nested) return plan.command;
  if (probe_user_namespaces(current_environment())) return nested->command;
  const bool may_turn_off = probe_contributor_marker().yes;
  supervisor.send(InitMessageType::notice, 0, may_turn_off ? nested->said_when_off : nested->said_when_kept);
  return may_turn_off ? plan.command : nested->command;
}

// Returns the listener on which init learns of the agent's ports. The container is no less confined without
// it, so a runtime that does not allow it is no error.
Fd watch_ports() {
  try {
    return load_filter(compile_watching_filter(), true).value_or(Fd());
  } catch (const Error&) {
    return {};
  }
}

void enter_container(const Channel& supervisor, InitMain run_init) {
  auto packet = supervisor.receive();
  if (!packet || packet->descriptors.size() != 4) fail(Status::boundary_failed, "the launcher sent no plan");
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
    check(::dup2(packet->descriptors[fd + 1].get(), fd), "take over a standard descriptor");
  const Plan plan = parse_plan_for_init(packet->descriptors[0]);
  packet->descriptors.clear();
  Command command = choose_posture(plan, supervisor);
  add_image_environment(command);
  write_inside_files(plan);
  command = with_own_tools(std::move(command), plan.run_files);
  const auto listeners = std::make_shared<ProxyListeners>(plan.proxy.value().listeners);
  const bool on_terminal = packet->value != 0;
  if (on_terminal) open_own_terminal(supervisor);
  const Terminal terminal;

  auto handover = Channel::pair();
  const auto prepare_agent = [&] {
    if (!mentions(command.argv[0], "/") && !find_program(command.argv[0], command.env))
      fail(Status::not_found, "{}", plan.container.value().when_not_found);
    if (const Fd calls = plan.container.value().watches_ports ? watch_ports() : Fd())
      handover.second.send(0, 0, {}, {calls.get()});
  };
  const auto start_services = [&] {
    handover.second.close();
    if (listeners->spec().publishes) listeners->serve_published_ports();
    auto calls = handover.first.receive();
    if (!calls || calls->descriptors.empty()) return DeferredTask{};
    return start_broker_at_first_call(std::move(calls->descriptors[0]), {}, supervisor, listeners, {});
  };
  const LimitCounters counters = LimitCounters::own();
  run_init(supervisor,
           {.command = command,
            .terminal = terminal,
            .timeout = plan.timeout,
            .give_terminal = on_terminal,
            .listeners = listeners->take_sockets(),
            .network = listeners.get(),
            .stray_writes = plan.stray_writes,
            .ca_files = plan.ca_files,
            .before_exec = prepare_agent,
            .after_start = start_services,
            .after_end = [&] { report_limits(supervisor, counters, plan.container.value().mounts); }});
}

}  // namespace

int set_up_container(InitMain run_init) {
  const Channel supervisor(connect_to(inside_container::init_socket));
  check(supervisor.fd(), "reach the launcher at {}", inside_container::init_socket);
  return report_failure_to(supervisor, [&] { enter_container(supervisor, run_init); });
}

}  // namespace hive
