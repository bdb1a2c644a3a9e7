#include "boundary/jail/syscall_broker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "boundary/jail/connections.h"
#include "boundary/jail/datagrams.h"
#include "support/files.h"
#include "support/process_tree.h"

namespace hive {
namespace {

constexpr int none = -1;

// The positions of the arguments of a call that changes a file's metadata.
struct MetadataCall {
  enum class Change { mode, owner, times };
  const char* name;
  Change change;
  int descriptor;
  int path;
  int value;
  int flags;
};
constexpr std::array<MetadataCall, 8> metadata_calls{{
    {"chmod", MetadataCall::Change::mode, none, 0, 1, none},
    {"fchmod", MetadataCall::Change::mode, 0, none, 1, none},
    {"fchmodat", MetadataCall::Change::mode, 0, 1, 2, none},
    {"chown", MetadataCall::Change::owner, none, 0, 1, none},
    {"lchown", MetadataCall::Change::owner, none, 0, 1, none},
    {"fchown", MetadataCall::Change::owner, 0, none, 1, none},
    {"fchownat", MetadataCall::Change::owner, 0, 1, 2, 4},
    {"utimensat", MetadataCall::Change::times, 0, 1, 2, 3},
}};

// Landlock does not govern modes, owners or times, so the broker changes them, and only in the write roots.
void change_metadata(const BrokeredCall& call, const MetadataCall& shape, const std::vector<Fd>& writable) {
  const int flags =
      (shape.flags == none ? 0 : call.number(shape.flags)) | (call.is("lchown") ? AT_SYMLINK_NOFOLLOW : 0);
  const bool has_path = shape.path != none && call.argument(shape.path) != 0;
  const auto path = has_path ? call.path(shape.path) : "";
  if (!path) return call.refuse(EFAULT);
  if (has_path && path->empty() && (flags & AT_EMPTY_PATH) == 0) return call.refuse(ENOENT);
  const int follow = (flags & AT_SYMLINK_NOFOLLOW) != 0 && !path->empty() ? O_NOFOLLOW : 0;
  const int folder = shape.descriptor == none ? AT_FDCWD : call.number(shape.descriptor);
  const Fd file(::open(call.locate(folder, *path).c_str(), O_PATH | O_CLOEXEC | follow));
  if (!file) return call.refuse(errno);
  if (!call.is_pending()) return;
  const std::string handle = fd_path(file.get());
  const Path place = std::filesystem::read_symlink(handle);
  const bool has_no_name = place.is_relative() || place.native().starts_with("/memfd:");
  // Like Landlock's grants, this follows a folder that the operator renames.
  const auto holds_it = [&](const Fd& root) {
    return is_within(place, std::filesystem::read_symlink(fd_path(root.get())));
  };
  if (!has_no_name && std::ranges::none_of(writable, holds_it)) return call.refuse(EPERM);

  if (shape.change == MetadataCall::Change::mode)
    return call.answer(::chmod(handle.c_str(), call.number(shape.value)));
  if (shape.change == MetadataCall::Change::owner) {
    return call.answer(
        ::fchownat(file.get(), "", call.number(shape.value), call.number(shape.value + 1), AT_EMPTY_PATH));
  }
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (call.argument(shape.value) != 0) {
    const std::string given = call.bytes(shape.value, sizeof times);
    if (given.size() != sizeof times) return call.refuse(EFAULT);
    std::memcpy(times.data(), given.data(), sizeof times);
  }
  call.answer(::utimensat(AT_FDCWD, handle.c_str(), times.data(), 0));
}

// Returns zero if every member of the process group is the agent's, and otherwise the error.
int check_group(pid_t group) {
  for (const pid_t pid : all_processes()) {
    if (::getpgid(pid) == group && !is_descendant(pid)) return EPERM;
  }
  return 0;
}

// Reads the target as kill() does: a negative number is a process group, and -1 is every process.
int check_target(int target) {
  if (target == 0) return 0;  // This is the caller's own group, and it cannot join a foreign one.
  if (target == -1 || target == INT32_MIN) return EPERM;
  if (target < 0) return check_group(-target);
  if (is_descendant(target)) return 0;
  return parent_of(target) == 0 && target != 1 ? ESRCH : EPERM;
}

int check_targeted(const BrokeredCall& call, const TargetedCall& shape) {
  constexpr int ioprio_who_process = 1;
  const int target = call.number(shape.argument);
  if (call.is("setpgid")) return check_group(target);
  if (call.is("setpriority") && call.number(0) != PRIO_PROCESS) return EPERM;
  if (call.is("ioprio_set") && call.number(0) != ioprio_who_process) return EPERM;
  return check_target(target);
}

// Opens the other end of a pty that the agent holds. It may not open /dev/pts, where the operator's other
// terminals are.
void open_pty_peer(const BrokeredCall& call) {
  const int flags = call.number(2);
  const Fd master = call.copy_descriptor(call.number(0));
  const Fd peer(master ? ::ioctl(master.get(), TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC) : -1);
  call.answer(peer ? call.install_descriptor(peer, (flags & O_CLOEXEC) != 0) : -1);
}

// The C library's tmpfile() uses /tmp whatever TMPDIR says. Landlock judges the calls that are let through.
void open_unnamed_file(const BrokeredCall& call, const Path& temp) {
  const unsigned path = call.is("open") ? 0 : 1;
  if (!contains(Paths{"/tmp", "/var/tmp"}, tidy(call.path(path).value_or("")))) return call.let_through();
  const int flags = call.number(path + 1);
  const Fd file(
      ::open(temp.c_str(), O_TMPFILE | O_CLOEXEC | (flags & (O_ACCMODE | O_EXCL | O_APPEND)), 0600));
  call.answer(file ? call.install_descriptor(file, (flags & O_CLOEXEC) != 0) : -1);
}

void answer(const BrokeredCall& call, ConnectionBroker& connections, DatagramBroker& datagrams,
            const BrokerFolders& folders) {
  const auto pass_unless = [&](int error) { error == 0 ? call.let_through() : call.refuse(error); };
  if (call.is("connect")) return connections.connect(call);
  if (call.is("listen")) return connections.listen(call);
  if (call.is("socket")) return datagrams.socket(call);
  if (call.is("sendto")) return datagrams.send_to(call);
  if (call.is("socketpair")) return DatagramBroker::socket_pair(call);
  if (call.is("open") || call.is("openat")) return open_unnamed_file(call, folders.temp);
  if (call.is("ioctl")) return open_pty_peer(call);
  if (call.is("fcntl")) return pass_unless(check_target(call.number(2)));
  for (const MetadataCall& shape : metadata_calls) {
    if (call.is(shape.name)) return change_metadata(call, shape, folders.write_roots);
  }
  for (const TargetedCall& shape : targeted_calls) {
    if (call.is(shape.name)) return pass_unless(check_targeted(call, shape));
  }
  call.refuse(ENOSYS);
}

// Returns false once no process is left that could make a call.
bool await_call(const Fd& listener, PortWatcher& ports) {
  for (std::vector<pollfd> waiting{{listener.get(), POLLIN, 0}};;) {
    if (has_passed(ports.next_look())) ports.look();
    if (wait_for_events(waiting, ports.next_look())) return (waiting[0].revents & POLLIN) != 0;
  }
}

// Returns nothing if the caller has been killed.
std::optional<seccomp_notif> next_notification(const Fd& listener) {
  seccomp_notif notification{};
  return ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &notification) == 0 ? std::optional(notification)
                                                                               : std::nullopt;
}

void run_broker(const std::shared_ptr<const Fd>& listener, FilterNeeds needs, const Channel& supervisor,
                ProxyListeners& listeners, const BrokerFolders& folders) {
  PortWatcher ports(supervisor);
  ConnectionBroker connections(needs, listeners, ports);
  DatagramBroker datagrams;
  bool has_said_hidden = false;
  while (await_call(*listener, ports)) {
    const auto notification = next_notification(*listener);
    if (!notification) continue;
    const BrokeredCall call(listener, *notification);
    try {
      answer(call, connections, datagrams, folders);
    } catch (const CallerHidden& hidden) {
      if (!needs.broker_connects()) {
        call.let_through();  // It only watches this call.
        continue;
      }
      call.refuse(EACCES);
      if (!std::exchange(has_said_hidden, true)) supervisor.send(InitMessageType::notice, 0, hidden.what());
    } catch (const std::exception&) {
      call.refuse(EPERM);
    }
  }
}

}  // namespace

DeferredTask start_broker_at_first_call(Fd listener, FilterNeeds needs, const Channel& supervisor,
                                        const std::shared_ptr<ProxyListeners>& listeners,
                                        BrokerFolders folders) {
  const auto writable = std::make_shared<const BrokerFolders>(std::move(folders));
  const auto shared = std::make_shared<const Fd>(std::move(listener));
  const auto start = [shared, needs, &supervisor, listeners, writable] {
    pollfd hang_up{shared->get(), 0, 0};
    if (::poll(&hang_up, 1, 0) > 0) return true;  // The agent has ended without a call.
    try {
      // If the broker ends, the calls that it would answer fail.
      std::thread([shared, needs, &supervisor, listeners, writable] {
        run_broker(shared, needs, supervisor, *listeners, *writable);
      }).detach();
      return true;
    } catch (const std::system_error&) {
      // The user has run out of processes. That fails this call, and not the run.
      if (const auto notification = next_notification(*shared))
        BrokeredCall(shared, *notification).refuse(EAGAIN);
      return false;
    }
  };
  return {shared->get(), start};
}

}  // namespace hive
