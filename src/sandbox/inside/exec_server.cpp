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

// False once there are no children.
bool reap_orphans(const SignalReader& children) {
  std::ignore = children.next();
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

void answer_request(Channel::Packet& packet) {
  Fd& peer = packet.descriptors.at(0);
  if (word_of(packet) == SandboxMessageType::listener)
    return Channel(std::move(peer)).send(SandboxMessageType::listener, 0, {}, {listen_on(0).get()});
  fork_child([&] {
    close_all_except({peer.get()});
    Wire wire(peer);
    peer.reset();
    return run_exec_worker(std::move(wire));
  }).release();
}

// So that a database can close its files.
void end_gently(const SignalReader& children) {
  for (const pid_t pid : all_processes()) {
    if (is_descendant(parent_of(pid)) && pid != ::getpid()) ::kill(pid, SIGTERM);
  }
  for (const Deadline last = deadline_after(kill_grace); reap_orphans(children) && !has_passed(last);)
    wait_readable({children.fd()}, last);
  end_descendants();
}

}  // namespace

int run_exec_server() {
  const Channel daemon{Fd(check(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "take the holder's channel"))};
  block_all_signals();
  const SignalReader children({SIGCHLD});
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  const Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDIN_FILENO, STDERR_FILENO})
    check(::dup2(null.get(), fd), "let go of the host's files");
  const std::array lasting{Folder::at("."), Folder::at(current_environment()["HOME"])};
  const auto owner = lasting[0].status(".");

  daemon.send(SandboxMessageType::ready, 0,
              pack({std::filesystem::current_path(), temp_folder(current_environment())}));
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
      // Out of processes, most likely. The caller sees its connection close.
    }
  }
  end_gently(children);
  daemon.send(SandboxMessageType::emptied);
  // A container's root can make files that the operator could neither copy nor remove.
  if (::geteuid() == 0 && owner && ::prctl(PR_CAPBSET_READ, 0) == 1) {
    for (const Folder& folder : lasting) hand_over_tree(folder, owner->st_uid, owner->st_gid);
  }
  return 0;
}

}  // namespace hive
