#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "boundary/common/memory.h"
#include "boundary/common/prepare.h"
#include "boundary/container/container.h"
#include "boundary/proxy_listeners.h"
#include "net/sockets.h"
#include "plan/serialize.h"
#include "probes/marker.h"
#include "probes/namespaces.h"

namespace hive {
namespace {

// The image's own variables lie under ours. An engine may add the operator's proxy, with its password.
void add_image_environment(Command& command) {
  for (const auto& [name, value] : current_environment()) {
    if (!lower(name).ends_with("_proxy")) command.env.emplace(name, value);
  }
}

// The operator's terminal cannot be this session's, so the agent gets one of the container's own.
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
  supervisor.send(Message::terminal, 0, {}, {master.get()});
}

Command choose_posture(const Plan& plan, const Channel& supervisor) {
  const auto& nested = plan.container.value().nested;
  if (!nested) return plan.command;
  if (probe_user_namespaces(current_environment())) return nested->command;
  const bool may_turn_off = probe_contributor_marker().yes;
  supervisor.send(Message::notice, 0, may_turn_off ? nested->said_when_off : nested->said_when_kept);
  return may_turn_off ? plan.command : nested->command;
}

int keep_container(const Channel& supervisor) {
  auto packet = supervisor.receive();
  if (!packet || packet->descriptors.size() != 4) fail(Status::boundary_failed, "the launcher sent no job");
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    check(::dup2(packet->descriptors[fd].get(), fd), "take over a standard descriptor");
  }
  const Plan plan = parse_plan_for_init(packet->descriptors[3]);
  packet->descriptors.clear();
  Command command = choose_posture(plan, supervisor);
  add_image_environment(command);
  write_inside_files(plan);
  ProxyListeners listeners(plan.proxy.value().listeners);
  const bool on_terminal = packet->value != 0;
  if (on_terminal) open_own_terminal(supervisor);

  const auto require_program = [&] {
    if (!mentions(command.argv[0], "/") && !find_program(command.argv[0], command.env)) {
      fail(Status::not_found, "{}", plan.container.value().when_not_found);
    }
  };
  const auto name_memory_kills = [&] {
    if (was_out_of_memory("/sys/fs/cgroup") || was_out_of_memory("/sys/fs/cgroup/memory")) {
      supervisor.send(Message::notice, 0, out_of_memory_notice);
    }
  };
  // Where the engine made no cgroup for us, the counter is someone else's.
  const bool counted_before =
      was_out_of_memory("/sys/fs/cgroup") || was_out_of_memory("/sys/fs/cgroup/memory");
  keep(supervisor, Terminal(),
       {.command = command,
        .timeout = plan.timeout,
        .give_terminal = on_terminal,
        .listeners = listeners.take_sockets(),
        .before_exec = require_program,
        .after_start =
            [&] {
              listeners.serve_published_ports();
              return Standby{};
            },
        .after_end = counted_before ? nullptr : std::function<void()>(name_memory_kills)});
  return 0;  // The agent's status went through the socket, so any other status is the engine's own.
}

}  // namespace

int run_container_init() {
  const Channel supervisor(connect_to(inside_container::init_socket));
  check(supervisor.fd(), "reach the launcher at {}", inside_container::init_socket);
  return run_keeper(supervisor, keep_container);
}

}  // namespace hive
