#include "boundary/jail/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

namespace hive {
namespace {

using Condition = scmp_arg_cmp;
using Action = std::uint32_t;

constexpr Action denied = SCMP_ACT_ERRNO(EPERM);
constexpr Action absent = SCMP_ACT_ERRNO(ENOSYS);  // This makes programs fall back to an older call.
constexpr Action brokered = SCMP_ACT_NOTIFY;
constexpr unsigned wait_killable = 1U << 5;  // This flag came with Linux 5.19.

// The kernel reads these arguments as 32 bits, so the upper half must not hide a match.
constexpr Condition equals(unsigned argument, std::uint32_t value, std::uint32_t mask = 0xffffffff) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}
constexpr Condition has_bits(unsigned argument, std::uint32_t bits) {
  return equals(argument, bits, bits);
}
constexpr Condition is_not(unsigned argument, std::uint64_t value) {
  return {argument, SCMP_CMP_NE, value, 0};
}

class Filter {
 public:
  // Another architecture's calls have other numbers, and would pass every rule.
  explicit Filter(Action other_architectures = SCMP_ACT_KILL_PROCESS)
      : context_(::seccomp_init(SCMP_ACT_ALLOW), ::seccomp_release) {
    if (!context_) fail(Status::boundary_failed, "create the seccomp filter");
    must(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, other_architectures));
    // The kernel runs a new filter once for every call number, so a binary tree loads faster than a list.
    must(::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
  }

  // `calls` holds names separated by spaces. A call that this architecture lacks is skipped.
  void add(Action action, std::string_view calls, std::initializer_list<Condition> conditions = {}) const {
    for (const auto& name : split(calls, ' ')) {
      const int number = ::seccomp_syscall_resolve_name(name.c_str());
      if (number == __NR_SCMP_ERROR) fail(Status::boundary_failed, "libseccomp does not know {}", name);
      if (number < 0) continue;
      must(::seccomp_rule_add_array(context_.get(), action, number, static_cast<unsigned>(conditions.size()),
                                    conditions.begin()));
    }
  }

  [[nodiscard]] std::string program() const {
    const Fd file = memory_file("");
    must(::seccomp_export_bpf(context_.get(), file.get()));
    check(::lseek(file.get(), 0, SEEK_SET), "read the seccomp filter");
    return read_all(file.get(), BPF_MAXINSNS * sizeof(sock_filter));
  }

 private:
  static void must(int result) {
    if (result < 0) fail(Status::boundary_failed, "build the seccomp filter: {}", errno_text(-result));
  }
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
};

void add_common_rules(const Filter& filter) {
  filter.add(denied,
             "mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick "
             "mount_setattr setns "
             "add_key request_key keyctl bpf perf_event_open userfaultfd open_by_handle_at syslog vhangup");
  // io_uring acts without system calls, and clone3 keeps its flags where a filter cannot read them.
  filter.add(absent, "io_uring_setup io_uring_enter io_uring_register clone3");
  filter.add(denied, "clone unshare", {has_bits(0, CLONE_NEWUSER)});
  // These could type into the operator's terminal, or change its line discipline.
  for (const std::uint32_t request : {TIOCSTI, TIOCLINUX, TIOCSETD})
    filter.add(denied, "ioctl", {equals(1, request)});
  // Some socket families, such as vsock, ignore network namespaces.
  const Action no_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);
  filter.add(no_family, "socket", {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  for (const std::uint32_t family :
       {AF_AX25, AF_IPX, AF_APPLETALK, AF_NETROM, AF_ATMPVC, AF_X25, AF_ROSE, AF_KEY}) {
    filter.add(no_family, "socket", {{0, SCMP_CMP_EQ, family, 0}});
  }
}

void add_socket_rules(const Filter& filter, const FilterNeeds& needs) {
  constexpr std::uint32_t type_mask = 0xf;
  const Action no_access = SCMP_ACT_ERRNO(EACCES);
  if (needs.has_broker) filter.add(brokered, "connect listen");
  if (needs.check_socket_files) {
    // A datagram can name its receiver without a connect() that the broker would see. For Unix sockets,
    // SOCK_RAW means the same as SOCK_DGRAM.
    filter.add(no_access, "socket socketpair", {equals(0, AF_UNIX), equals(1, SOCK_RAW, type_mask)});
    filter.add(no_access, "socket", {equals(0, AF_UNIX), equals(1, SOCK_DGRAM, type_mask)});
    filter.add(needs.has_broker ? brokered : no_access, "socketpair",
               {equals(0, AF_UNIX), equals(1, SOCK_DGRAM, type_mask)});
    for (const std::uint32_t type : {SOCK_STREAM, SOCK_SEQPACKET}) {
      if (!needs.has_broker)
        filter.add(no_access, "socket", {equals(0, AF_UNIX), equals(1, type, type_mask)});
    }
  }
  if (!needs.shares_host) return;
  // The agent makes only plain TCP sockets itself, because the broker sees each of their connections. Fast
  // Open is denied, because it connects while sending.
  for (const std::uint32_t family : {AF_INET, AF_INET6}) {
    for (std::uint32_t type = SOCK_RAW; type <= SOCK_PACKET; ++type)
      filter.add(no_access, "socket", {equals(0, family), equals(1, type, type_mask)});
    filter.add(no_access, "socket",
               {equals(0, family), equals(1, SOCK_STREAM, type_mask), {2, SCMP_CMP_GT, IPPROTO_TCP, 0}});
    filter.add(brokered, "socket", {equals(0, family), equals(1, SOCK_DGRAM, type_mask)});
  }
  filter.add(brokered, "sendto", {equals(3, 0, MSG_FASTOPEN), is_not(4, 0)});
  // Joining a multicast group sends its address to the network.
  for (const std::uint32_t option :
       {IP_ADD_MEMBERSHIP, IP_ADD_SOURCE_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP})
    filter.add(no_access, "setsockopt", {equals(1, IPPROTO_IP), equals(2, option)});
  for (const std::uint32_t option : {IPV6_JOIN_GROUP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP})
    filter.add(no_access, "setsockopt", {equals(1, IPPROTO_IPV6), equals(2, option)});
  filter.add(no_access, "socket", {equals(0, AF_NETLINK), is_not(2, NETLINK_ROUTE)});
  filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), "sendto sendmmsg", {has_bits(3, MSG_FASTOPEN)});
  filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), "sendmsg", {has_bits(2, MSG_FASTOPEN)});
}

// These rules do what namespaces and read-only mounts do in the full tier.
void add_shared_host_rules(const Filter& filter, const FilterNeeds& needs) {
  filter.add(
      absent,
      "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink "
      "utime utimes futimesat");
  filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP),
             "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr");
  for (const auto request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION}) {
    filter.add(denied, "ioctl", {equals(1, static_cast<std::uint32_t>(request))});
  }
  filter.add(brokered, "chmod fchmod fchmodat chown fchown lchown fchownat utimensat");
  filter.add(brokered, "ioctl", {equals(1, TIOCGPTPEER)});
  filter.add(brokered, "open", {equals(1, O_TMPFILE, O_TMPFILE | O_TRUNC)});
  filter.add(brokered, "openat", {equals(2, O_TMPFILE, O_TMPFILE | O_TRUNC)});
  // The broker has no capability here, so it can serve only a program that stays dumpable.
  filter.add(SCMP_ACT_ERRNO(0), "prctl", {equals(0, PR_SET_DUMPABLE), equals(1, 0)});
  for (const TargetedCall& call : targeted_calls) {
    if (call.is_signal && !needs.check_signals) continue;
    // These two can also name a whole group or user, so their zero is not always the caller.
    if (call.argument == 1 && !call.is_signal) {
      filter.add(brokered, call.name);
    } else {
      filter.add(brokered, call.name, {is_not(call.argument, 0)});
    }
  }
  if (needs.check_signals) {
    // A signal can also be aimed through a pidfd, or by making a process the owner of a file.
    filter.add(absent, "pidfd_send_signal");
    filter.add(brokered, "fcntl", {equals(1, F_SETOWN)});
    filter.add(denied, "fcntl", {equals(1, F_SETOWN_EX)});
    for (const std::uint32_t request : {FIOSETOWN, SIOCSPGRP})
      filter.add(denied, "ioctl", {equals(1, request)});
  }
  if (needs.check_truncation) {
    filter.add(denied, "truncate");
    filter.add(absent, "openat2");
    // O_TRUNC works even when a file is opened to read, or with the access mode 3, which is neither.
    for (const std::uint32_t mode : {O_RDONLY, O_ACCMODE}) {
      filter.add(denied, "open", {equals(1, mode | O_TRUNC, O_ACCMODE | O_TRUNC)});
      filter.add(denied, "openat", {equals(2, mode | O_TRUNC, O_ACCMODE | O_TRUNC)});
    }
  }
}

// Calls newer than these rules may be new ways to do what they deny, as fchmodat2 and open_tree_attr
// were. libseccomp has no way to say "from this number on".
std::string refusal_of_newer_calls() {
  constexpr unsigned first_unreviewed = 451;
  const std::array<sock_filter, 3> code{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                         BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first_unreviewed, 0, 1),
                                         BPF_STMT(BPF_RET | BPF_K, absent)}};
  return {reinterpret_cast<const char*>(code.data()), sizeof code};
}

}  // namespace

FilterNeeds FilterNeeds::of(const JailSpec& jail) {
  const bool shares_host = !jail.has_namespaces;
  return {.shares_host = shares_host,
          .check_socket_files = jail.landlock_abi < landlock_since::socket_files,
          .check_signals = shares_host && jail.landlock_abi < landlock_since::signals,
          .check_truncation = shares_host && jail.landlock_abi < landlock_since::truncation,
          .has_broker = jail.has_broker};
}

std::string compile_filter(const FilterNeeds& needs) {
  const Filter filter;
  add_common_rules(filter);
  add_socket_rules(filter, needs);
  if (needs.shares_host) add_shared_host_rules(filter, needs);
  return refusal_of_newer_calls() + filter.program();
}

std::string compile_watching_filter() {
  const Filter filter(SCMP_ACT_ALLOW);
  filter.add(brokered, "connect listen");
  return filter.program();
}

std::optional<Fd> load_filter(const std::string& program, bool has_broker) {
  std::vector<sock_filter> code(program.size() / sizeof(sock_filter));
  program.copy(reinterpret_cast<char*>(code.data()), code.size() * sizeof(sock_filter));
  const sock_fprog whole{static_cast<unsigned short>(code.size()), code.data()};
  const auto load = [&](unsigned long flags) {
    return static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole));
  };
  // Only a fatal signal may interrupt the wait, or a call that the broker has made could be restarted.
  int result = load(has_broker ? SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable : 0);
  if (result < 0 && errno == EINVAL && has_broker) result = load(SECCOMP_FILTER_FLAG_NEW_LISTENER);
  if (result < 0 && errno == EBUSY && has_broker) return std::nullopt;
  check(result, "load the seccomp filter");
  return Fd(has_broker ? result : -1);
}

}  // namespace hive
