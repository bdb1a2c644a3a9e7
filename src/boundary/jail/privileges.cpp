#include "boundary/jail/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "support/error.h"

namespace hive {

void empty_bounding_set() {
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability) == 0;) ++capability;
}

void drop_privileges(KeptPrivilege kept) {
  // With this, not even uid 0 regains a capability at exec, whatever the bounding set.
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no-new-privileges");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  const __u32 wanted = kept == KeptPrivilege::tracing ? CAP_TO_MASK(CAP_SYS_PTRACE) : 0;
  sets[0].permitted = sets[0].effective = wanted;
  check(::syscall(SYS_capset, &header, sets.data()), "drop capabilities");
  check(::syscall(SYS_capget, &header, sets.data()), "confirm that capabilities are gone");
  if (sets[0].permitted != wanted || sets[1].permitted != 0)
    fail(Status::boundary_failed, "capabilities were not dropped");
}

void limit_processes(std::uint64_t max_processes) {
  constexpr rlim_t init = 1;  // Init is counted too, since it is in the same user namespace.
  rlimit limit{};
  check(::getrlimit(RLIMIT_NPROC, &limit), "limit processes");
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(limit.rlim_cur, max_processes + init);
  check(::setrlimit(RLIMIT_NPROC, &limit), "limit processes");
}

}  // namespace hive
