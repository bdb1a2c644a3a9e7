#include "kick/cancel.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "kick/history.h"
#include "support/store.h"

namespace hive {
namespace {

// The kernel gives the pid as our namespace knows it, and 0 if we cannot see that process.
std::optional<pid_t> holder_of_lock(int file) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  check(::fcntl(file, F_GETLK, &lock), "look for a kick's process");
  return lock.l_type == F_UNLCK ? std::nullopt : std::optional(lock.l_pid);
}

void signal_kick_once(const std::string& id, const Path& folder) {
  const Path path = folder / kick_files::process;
  const Fd file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!is_found(file.get(), path))
    fail(Status::usage, "an earlier version started the kick {}; send SIGTERM to its process", id);
  // A second signal would cut the kick's clean-up short, so the file notes that one was sent.
  check(TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)), "lock {}", path);
  const auto pid = holder_of_lock(file.get());
  if (!pid || !read_some(file.get()).empty()) return;
  if (*pid <= 0)
    fail(Status::usage, "the kick {} runs in another container or machine; cancel it from there", id);
  const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, *pid, 0)));
  const int code = errno;
  // If that pid still holds the lock, the descriptor is the kick's, and not that of a later process.
  if (holder_of_lock(file.get()) != pid) return;
  if (!process) fail(Status::boundary_failed, "find the process of the kick {}: {}", id, errno_text(code));
  // A kick that was stopped with Ctrl-Z must go on in order to end.
  for (const int signal : {SIGTERM, SIGCONT}) {
    if (::syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0) < 0 && errno != ESRCH)
      check(-1, "signal the kick {}", id);
  }
  std::ignore = try_write_all(file.get(), "cancelled\n");
}

}  // namespace

std::optional<Json> cancel_kick(const std::string& id) {
  StoredKick kick = stored_kick(id);
  if (!kick.is_busy()) return std::nullopt;
  signal_kick_once(id, kick.folder);
  while (kick.is_busy()) {
    share_folder(kick.folder);  // This waits until the kick has let go of its lock.
    kick = stored_kick(id);
  }
  return kick.entry;
}

}  // namespace hive
