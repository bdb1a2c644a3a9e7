#include "run/cleanup.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "support/error.h"

namespace hive {
namespace {

enum class CleanupMessageType {
  // The launcher sends these.
  watch_init,  // It carries a pidfd.
  finish,
  // The clean-up process sends these.
  begun,
  not_begun,  // The text is the error.
  ended,      // The value is nonzero if every hook ended well.
};
// A check waits this long after a change, so that it seldom meets git in the middle of a command. A command
// that ends sooner than that needs no watches at all.
constexpr Duration check_delay{25};
constexpr Duration polling_interval{250};
constexpr std::chrono::seconds init_exit_timeout{20};

// One hook's failure must not keep the others from their turn. Returns the errors.
Strings call_each(const RunHooks& hooks, void (RunHook::*step)()) {
  Strings errors;
  for (const auto& hook : hooks) {
    try {
      (*hook.*step)();
    } catch (const std::exception& error) {
      errors.emplace_back(error.what());
    }
  }
  return errors;
}

// A read can also fail by itself. Ending the hooks then would take the protection from an agent that is still
// running.
bool has_hung_up(const Channel& launcher) {
  std::vector<pollfd> watched{{launcher.fd(), 0, 0}};
  return wait_for_events(watched, Clock::now());
}

// Returns when the next check is due, if one is without a change.
Deadline check_all(const RunHooks& hooks, Watcher& watcher) {
  bool has_work_left = false;
  for (const auto& hook : hooks) {
    try {
      has_work_left = hook->check(watcher) || has_work_left;
    } catch (const std::exception&) {
      continue;
    }
  }
  if (has_work_left) return deadline_after(check_delay);
  return watcher.is_incomplete() ? deadline_after(polling_interval) : std::nullopt;
}

// Returns once the agent is gone.
void follow_run(const Channel& launcher, const RunHooks& hooks, Watcher& watcher) {
  Fd init;
  for (Deadline next_check = deadline_after(check_delay);;) {
    if (has_passed(next_check)) next_check = check_all(hooks, watcher);
    const auto ready = wait_readable({launcher.fd(), watcher.fd()}, next_check);
    if (ready == watcher.fd() && watcher.take_events() && !next_check)
      next_check = deadline_after(check_delay);
    if (ready != launcher.fd()) continue;
    auto packet = launcher.receive();
    if (!packet && has_hung_up(launcher)) break;
    if (!packet) continue;
    if (packet->is(CleanupMessageType::finish)) return;
    if (!packet->descriptors.empty()) init = std::move(packet->descriptors[0]);
  }
  // The launcher has died. Init normally ends by itself then, because its channel has closed.
  if (init) wait_readable({init.get()}, deadline_after(init_exit_timeout));
  for (const auto& error : call_each(hooks, &RunHook::launcher_died)) say(error);
  if (init) wait_readable({init.get()}, deadline_after(init_exit_timeout));
}

int run_cleanup_process(const Channel& launcher, const RunHooks& hooks, std::vector<int> kept) {
  block_all_signals();
  check(::setsid(), "start the clean-up process's session");
  // With another name, it is spared by `pkill hive-launch`.
  ::prctl(PR_SET_NAME, "hive-warden");
  check(::prctl(PR_SET_DUMPABLE, 0), "close the clean-up process to tracing");
  kept.push_back(launcher.fd());
  close_all_except(kept);

  const Strings not_begun = call_each(hooks, &RunHook::begin);
  if (not_begun.empty()) launcher.send(CleanupMessageType::begun);
  if (!not_begun.empty()) launcher.send(CleanupMessageType::not_begun, 0, not_begun.front());
  // Even if the agent will not start, the hooks must not end while the boundary is still being set up.
  Watcher watcher;
  follow_run(launcher, hooks, watcher);

  const Strings not_ended = call_each(hooks, &RunHook::end);
  for (const auto& error : not_ended) say(error);
  launcher.send(CleanupMessageType::ended, not_ended.empty() ? 1 : 0);
  // The kernel takes milliseconds to drop the watches, and whoever reads our output must not wait for that.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) ::close(fd);
  call_each(hooks, &RunHook::discard);
  return 0;
}

}  // namespace

CleanupProcess::CleanupProcess(const RunHooks& hooks, const std::vector<int>& kept)
    : CleanupProcess(Channel::pair(), hooks, kept) {}

CleanupProcess::CleanupProcess(std::pair<Channel, Channel> ends, const RunHooks& hooks,
                               const std::vector<int>& kept)
    : channel_(std::move(ends.first)),
      process_(fork_child([&] { return run_cleanup_process(ends.second, hooks, kept); })) {}

void CleanupProcess::watch(const Child& init) const {
  channel_.send(CleanupMessageType::watch_init, 0, {}, {init.watch().get()});
}

void CleanupProcess::await_start() const {
  const auto packet = channel_.receive();
  if (packet && packet->is(CleanupMessageType::begun)) return;
  fail(Status::boundary_failed, "nothing was started: {}",
       packet ? packet->text : "the clean-up process has ended");
}

CleanupProcess::Ending CleanupProcess::finish() noexcept {
  if (process_.pid() < 0) return Ending::clean;
  try {
    channel_.send(CleanupMessageType::finish);
    while (const auto packet = channel_.receive()) {
      if (!packet->is(CleanupMessageType::ended)) continue;
      process_.release();  // It has nothing left to do but exit.
      return packet->value != 0 ? Ending::clean : Ending::hook_failed;
    }
  } catch (const std::exception&) {
    // If we cannot reach it, it is as good as dead.
  }
  return Ending::process_died;
}

}  // namespace hive
