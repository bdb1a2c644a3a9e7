#include "sandbox/inside/exec_server.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "net/sockets.h"
#include "sandbox/inside/exec_worker.h"
#include "sandbox/messages.h"
#include "support/error.h"
#include "support/process.h"
#include "support/process_tree.h"
#include "support/trees.h"

namespace hive {
namespace {

// Returns false once there are no children left.
bool reap_orphans(const SignalReader& children) {
  std::ignore = children.next();
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

void answer_request(Channel::Packet& packet) {
  Fd& peer = packet.descriptors.at(0);
  if (sandbox_message_type(packet) == SandboxMessageType::listener) {
    never_block(peer.get());  // A caller that does not read must not hold up the others.
    Channel(std::move(peer)).send(SandboxMessageType::listener, 0, {}, {listen_on(0).get()});
    return;
  }
  fork_child([&] {
    close_all_except({peer.get()});
    ExecStream stream(peer);
    peer.reset();
    return run_exec_worker(std::move(stream));
  }).release();
}

// Processes get SIGTERM and a moment before they are killed, so that a database can close its files.
void end_all_processes(const SignalReader& children) {
  for (const pid_t pid : all_processes()) {
    if (is_descendant(pid)) ::kill(pid, SIGTERM);  // The exec workers have it blocked.
  }
  for (const Deadline last = deadline_after(kill_grace); reap_orphans(children) && !has_passed(last);)
    wait_readable({children.fd()}, last);
  end_descendants();
}

}  // namespace

int run_exec_server() {
  const Channel daemon{
      Fd(check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "take the sandbox daemon's channel"))};
  block_all_signals();
  const SignalReader children({SIGCHLD});
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  const Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDIN_FILENO, STDERR_FILENO})
    check(::dup2(null.get(), fd), "let go of the host's files");
  const std::array kept_folders{Folder::at("."), Folder::at(current_environment()["HOME"])};
  const auto owner = kept_folders[0].status(".");

  daemon.send(SandboxMessageType::ready);
  for (;;) {
    if (wait_readable({daemon.fd(), children.fd()}) == children.fd()) {
      reap_orphans(children);
      continue;
    }
    auto packet = daemon.receive();
    if (!packet) break;
    try {
      answer_request(*packet);
    } catch (const std::exception&) {
      // Most likely the sandbox is out of processes. The caller sees its connection close.
    }
  }
  end_all_processes(children);
  daemon.send(SandboxMessageType::emptied);
  // A container's root user can make files that the operator could neither copy nor remove, so they are given
  // to the workspace's owner.
  if (::geteuid() == 0 && owner && ::prctl(PR_CAPBSET_READ, 0) == 1) {
    for (const Folder& folder : kept_folders) hand_over_tree(folder, owner->st_uid, owner->st_gid);
  }
  return 0;
}

}  // namespace hive
