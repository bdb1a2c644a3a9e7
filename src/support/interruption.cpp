#include "support/interruption.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/json.h"
#include "support/process_tree.h"

namespace hive {
namespace {

// The kernel queues a blocked signal even if it is ignored, so an ignored one must not be blocked. SIGTERM,
// which is always blocked, takes its place in the set.
int unless_ignored(int signal) {
  struct sigaction action {};
  check(::sigaction(signal, nullptr, &action), "inspect a signal");
  return action.sa_handler == SIG_IGN ? SIGTERM : signal;
}

int perform_step(int messages, const std::function<void(const Interruption::Progress&)>& step) {
  const auto send = [&](const Json& message) { write_all(messages, show_json(message, -1) + "\n"); };
  try {
    step([&](const Json& fields) { send({{"fields", fields}}); });
    send({{"done", true}});
  } catch (const Error& error) {
    send({{"error", error.what()}, {"status", error.status()}});
  } catch (const std::exception& error) {
    send({{"error", error.what()}, {"status", Status::boundary_failed}});
  }
  return 0;
}

// Killing the step alone would not be enough: git's transport helpers outlive git, and would finish a push.
// So this process adopts the step's orphans, and kills them all when it gets SIGTERM or its parent dies.
int supervise_step(pid_t parent, int messages,
                   const std::function<void(const Interruption::Progress&)>& step) {
  close_all_except({messages});
  check(::setsid(), "start a session");
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt a step's processes");
  check(::prctl(PR_SET_PDEATHSIG, SIGTERM), "tie a child to its parent");
  if (::getppid() != parent) return 0;
  const SignalReader stop({SIGTERM});
  Child worker = fork_child([&] {
    die_with_parent();
    return perform_step(messages, step);
  });
  if (wait_readable({stop.fd(), worker.watch().get()}) != stop.fd()) return worker.wait();
  worker.release();
  end_descendants();
  return 0;
}

}  // namespace

Interrupted::Interrupted(int signal)
    : Error(static_cast<Status>(128 + signal), text("interrupted by SIG{}", ::sigabbrev_np(signal))) {}

Interruption::Interruption()
    : broken_pipes_({SIGPIPE}), signals_({SIGTERM, unless_ignored(SIGINT), unless_ignored(SIGHUP)}) {}

void Interruption::throw_if_signalled() const {
  if (const int signal = signals_.next(); signal != 0) throw Interrupted(signal);
}

void Interruption::run(Json& state, const std::function<void(const Progress&)>& step) const {
  throw_if_signalled();
  const Fd messages = memory_file("");
  const pid_t self = ::getpid();
  Child supervisor = fork_child([&] { return supervise_step(self, messages.get(), step); });
  if (wait_readable({fd(), supervisor.watch().get()}) == fd()) ::kill(supervisor.pid(), SIGTERM);
  const int status = supervisor.wait();

  check(::lseek(messages.get(), 0, SEEK_SET), "rewind a memory file");
  Json last = Json::object();
  for (const auto& line : split(read_all(messages.get(), SIZE_MAX), '\n')) {
    Json message = parse_json(line);
    if (!message.is_object()) break;  // The step was killed while it wrote this line.
    if (message.contains("fields")) state.update(message["fields"]);
    last = std::move(message);
  }
  if (last.contains("done")) return;
  // A service manager signals every process at once, so the step's failure may be the signal's doing.
  throw_if_signalled();
  if (last.contains("error")) throw Error(last["status"].get<Status>(), last["error"].get<std::string>());
  fail(Status::boundary_failed, "one of the launcher's own processes ended unexpectedly, with status {}",
       status);
}

}  // namespace hive
