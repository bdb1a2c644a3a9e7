#include "support/namespaces.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "support/error.h"
#include "support/files.h"

namespace hive {

void map_own_account(uid_t uid, gid_t gid) {
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", text("{0} {0} 1", uid));
  write_file("/proc/self/gid_map", text("{0} {0} 1", gid));
}

void raise_loopback() {
  const Fd socket(check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "bring up loopback"));
  ifreq request{.ifr_ifrn = {"lo"}};
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  check(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up loopback");
}

}  // namespace hive
