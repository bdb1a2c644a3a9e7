#include "run/init.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "boundary/ca_files.h"
#include "boundary/grant_server.h"
#include "home/stray_writes.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {
namespace {

// Throws if the agent could not be confined or its program could not be run.
pid_t start_agent(const InitSetup& setup) {
  // The child borrows our memory until it calls exec, which lets it leave its error here.
  std::optional<Error> failure;
  Child agent = fork_to_exec([&] {
    try {
      // The agent gets a group of its own, so that its `kill 0` cannot reach the launcher or its caller.
      check(::setpgid(0, 0), "start a process group");
      die_with_parent();
      if (setup.give_terminal) setup.terminal.give_to(::getpid());
      if (setup.before_exec) setup.before_exec();
      exec(setup.command);
    } catch (...) {
      failure = current_error();
    }
  });
  if (failure) throw Error(*failure);
  return agent.release();
}

void write_ca_files(const CaFiles& files, const Fd& run_ca) {
  for (const auto& [path, content] : ca_file_contents(files, read_all(run_ca.get(), max_file_size)))
    write_file(path, content);
}

// Reaps whatever has ended. Returns the agent's wait status once it is among them.
std::optional<int> reap_children(pid_t agent, const Channel& supervisor) {
  int status = 0;
  for (pid_t pid = 0; (pid = check(::waitpid(-1, &status, WNOHANG | WUNTRACED), "wait for the agent")) > 0;) {
    if (pid != agent) continue;
    if (!WIFSTOPPED(status)) return status;
    supervisor.send(InitMessageType::stopped, WSTOPSIG(status));
  }
  return std::nullopt;
}

// Returns the agent's wait status. If the agent is still running, and about to be killed, it returns the
// status that this will cause.
int wait_for_agent(pid_t agent, InitSetup& setup, const SignalReader& children, const Channel& supervisor,
                   Channel& grants) {
  constexpr int killed = W_EXITCODE(0, SIGKILL);
  DeferredTask task = setup.after_start ? setup.after_start() : DeferredTask{};
  Deadline deadline = deadline_after(setup.timeout);
  for (bool time_is_up = false;;) {
    const auto ready = wait_readable({supervisor.fd(), children.fd(), task.fd, grants.fd()}, deadline);
    if (has_passed(deadline)) {
      if (std::exchange(time_is_up, true)) return killed;
      supervisor.send(InitMessageType::timed_out);
      ::kill(-agent, SIGTERM);
      ::kill(-agent, SIGCONT);
      deadline = deadline_after(kill_grace);
    } else if (ready == children.fd()) {
      std::ignore = children.next();
      if (const auto status = reap_children(agent, supervisor)) return *status;
    } else if (ready == task.fd) {
      if (task.run()) task = {};
    } else if (ready == grants.fd()) {
      if (!serve_grant_request(grants, *setup.network, setup.stray_writes)) grants.close();
    } else if (const auto packet = supervisor.receive(); !packet) {
      return killed;
    } else if (packet->is(InitMessageType::signal)) {
      ::kill(-agent, packet->value);
    } else if (packet->is(InitMessageType::resume)) {
      if (packet->value != 0) setup.terminal.give_to(agent);
      ::kill(-agent, SIGCONT);
    }
  }
}

}  // namespace

void run_init(const Channel& supervisor, InitSetup setup) {
  block_all_signals();
  const SignalReader children({SIGCHLD});
  // Init leaves the launcher's process group, so that it survives a kill of that group and can clean up. The
  // leader of a session has a group of its own already.
  if (::getsid(0) != ::getpid()) check(::setpgid(0, 0), "start a process group");
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  // The agent has our uid. This keeps it from our memory, environment and descriptors.
  check(::prctl(PR_SET_DUMPABLE, 0), "close init to tracing");

  auto grants = setup.network != nullptr ? Channel::pair() : std::pair<Channel, Channel>();
  if (setup.network != nullptr)
    supervisor.send(InitMessageType::grants, 0, {}, {grants.second.release().get()});
  supervisor.send(InitMessageType::ready, 0, {}, numbers_of(setup.listeners));
  // With our copies closed, connections are refused if the proxy dies.
  setup.listeners.clear();
  const auto answer = supervisor.receive();
  if (!answer || !answer->is(InitMessageType::start)) return;

  const std::int64_t start_time = file_clock_now();
  int status = 0;
  std::optional<Error> failure;
  try {
    if (setup.ca_files) write_ca_files(*setup.ca_files, answer->descriptors.at(0));
    status = wait_for_agent(start_agent(setup), setup, children, supervisor, grants.first);
  } catch (...) {
    failure = current_error();
  }
  end_descendants();
  if (setup.after_end) setup.after_end();
  if (const auto notice =
          setup.stray_writes ? describe_stray_writes(*setup.stray_writes, start_time) : std::nullopt)
    supervisor.send(InitMessageType::notice, 0, *notice);
  if (failure) return supervisor.send(InitMessageType::failed, exit_code(failure->status()), failure->what());
  if (WIFSIGNALED(status)) return supervisor.send(InitMessageType::signalled, WTERMSIG(status));
  supervisor.send(InitMessageType::exited, WEXITSTATUS(status));
}

}  // namespace hive
