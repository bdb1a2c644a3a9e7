#include "boundary/common/keeper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "boundary/common/leash.h"
#include "support/error.h"
#include "support/process_tree.h"

namespace hive {
namespace {

// Reaps what has ended. Gives the agent's status once it is among them.
std::optional<int> reap(pid_t agent, Leash& leash, const Channel& supervisor) {
  int status = 0;
  for (pid_t pid = 0; (pid = check(::waitpid(-1, &status, WNOHANG | WUNTRACED), "wait for the agent")) > 0;) {
    if (pid != agent) continue;
    if (!WIFSTOPPED(status)) return shell_status(status);
    if (leash.is_on()) {
      leash.at_stop(agent, WSTOPSIG(status));
      break;  // There is no other process yet.
    }
    supervisor.send(Message::stopped, WSTOPSIG(status));
  }
  return std::nullopt;
}

int attend(pid_t agent, Leash& leash, Standby standby, const SignalReader& children,
           const Channel& supervisor, const Terminal& terminal, std::optional<Duration> timeout) {
  constexpr int killed = 128 + SIGKILL;
  Deadline deadline = deadline_after(timeout);
  for (bool time_is_up = false;;) {
    const auto ready = wait_readable({supervisor.fd(), children.fd(), leash.awaited(), standby.fd}, deadline);
    if (deadline && Clock::now() >= *deadline) {
      if (std::exchange(time_is_up, true)) return killed;
      supervisor.send(Message::timed_out);
      ::kill(-agent, SIGTERM);
      ::kill(-agent, SIGCONT);
      deadline = deadline_after(kill_grace);
    } else if (ready == children.fd()) {
      [[maybe_unused]] const int drained = children.next();
      if (const auto status = reap(agent, leash, supervisor)) return *status;
    } else if (ready == leash.awaited()) {
      leash.let_go(agent);
    } else if (ready == standby.fd) {
      if (standby.wake()) standby = {};
    } else if (const auto packet = supervisor.receive(); !packet) {
      return killed;
    } else if (kind_of(*packet) == Message::signal) {
      ::kill(-agent, packet->value);
    } else if (kind_of(*packet) == Message::resume) {
      if (packet->value != 0) terminal.give_to(agent);
      ::kill(-agent, SIGCONT);
    }
  }
}

}  // namespace

int run_keeper(const Channel& supervisor, const std::function<int(const Channel&)>& body) {
  try {
    return body(supervisor);
  } catch (const std::exception& error) {
    supervisor.send(Message::failed, 0, error.what());
    return exit_code(Status::boundary_failed);
  }
}

int keep(const Channel& supervisor, const Terminal& terminal, KeeperJob job) {
  block_all_signals();
  const SignalReader children({SIGCHLD});
  // Out of the launcher's group, so that a kill of that group leaves us to clean up. A session's leader
  // has a group already.
  if (::getsid(0) != ::getpid()) check(::setpgid(0, 0), "start a process group");
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  // The agent has our uid. This keeps it from our memory, environment and descriptors.
  check(::prctl(PR_SET_DUMPABLE, 0), "close the keeper to tracing");

  supervisor.send(Message::ready, 0, {}, numbers_of(job.listeners));
  job.listeners.clear();  // So that they close if the proxy dies.
  auto answer = supervisor.receive();
  if (!answer || kind_of(*answer) != Message::start) return 0;
  Leash leash(Channel(answer->value == 0 ? Fd() : std::move(answer->descriptors.at(0))));

  Child agent = fork_to_exec([&] {
    // Its own group: `kill 0` must not reach the launcher or the script that called it.
    check(::setpgid(0, 0), "start a process group");
    check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the agent to its keeper");
    if (job.give_terminal) terminal.give_to(::getpid());
    if (job.before_exec) job.before_exec();
    exec(job.command, 0, [&] { return leash.put_on(); });
  });
  const pid_t pid = agent.release();
  int status = exit_code(Status::boundary_failed);
  try {
    status = attend(pid, leash, job.after_start ? job.after_start() : Standby{}, children, supervisor,
                    terminal, job.timeout);
  } catch (...) {
    report_current_exception();
  }
  end_descendants();
  if (job.after_end) job.after_end();
  supervisor.send(Message::exited, status);
  return status;
}

}  // namespace hive
