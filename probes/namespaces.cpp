#include "probes/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes/ask.h"
#include "support/files.h"
#include "support/namespaces.h"

namespace hive {
namespace {

constexpr const char* general_fix = "allow unprivileged user namespaces on this machine or in this container";

// Creating the namespace proves little, because AppArmor may deny the steps after it, and a container's
// masked /proc forbids mounting a fresh one.
void take_bubblewrap_steps(Account outside) {
  map_own_account(outside.uid, outside.gid);
  raise_loopback();
  check(::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "detach the mounts");
  check(::mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, nullptr), "mount a tmpfs");
  check(::mkdir("/tmp/proc", 0755), "create a mount point");
  check(::mount("proc", "/tmp/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount a new /proc");
  check(::syscall(SYS_pivot_root, "/tmp", "/tmp"), "change the root");
}

bool apparmor_restricts_namespaces() {
  return trim(read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").value_or("")) == "1";
}

}  // namespace

Answer probe_jail_namespaces() {
  const Account self{::geteuid(), ::getegid()};
  Answer answer = attempt(
      [&] {
        take_bubblewrap_steps(self);
        const Fd tree(check(::open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE), "copy a mount"));
        mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
        check(::mount_setattr(tree.get(), "", AT_EMPTY_PATH, &read_only, sizeof read_only),
              "make a mount read-only");
      },
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS);
  if (answer) return answer;
  const std::string install = text("`sudo {} apparmor install`",
                                   shell_quote(real_path("/proc/self/exe").value_or("hive-launch").native()));
  return Answer::no("user namespaces do not work: " + answer.reason,
                    apparmor_restricts_namespaces()
                        ? text("run {}", install)
                        : text("{} (where AppArmor restricts them, with {})", general_fix, install));
}

Answer probe_user_namespaces(const Environment& env) {
  const Account self{::geteuid(), ::getegid()};
  Answer answer = attempt([&] { take_bubblewrap_steps(self); },
                          CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET);
  // AppArmor decides program by program, so there only bubblewrap can answer for itself.
  const bool by_program = apparmor_restricts_namespaces();
  if (const auto bwrap = find_program("bwrap", env); bwrap && (answer || by_program)) {
    const Captured run = ask({*bwrap, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev",
                              "/dev", "/bin/sh", "-c", ":"},
                             env);
    answer = run.ok() ? Answer{} : Answer::no("bubblewrap fails: " + run.complaint());
  }
  if (answer) return answer;
  return Answer::no("user namespaces do not work: " + answer.reason,
                    by_program ? "load an AppArmor profile that grants bwrap `userns`" : general_fix);
}

}  // namespace hive
