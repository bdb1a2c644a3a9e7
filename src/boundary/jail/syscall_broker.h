#pragma once

#include <memory>

#include "boundary/init_setup.h"
#include "boundary/jail/filter.h"
#include "boundary/proxy_listeners.h"

namespace hive {

// In the reduced tier, the broker changes modes, owners and times only below the open write roots, and makes
// unnamed files for /tmp in `temp`.
struct BrokerFolders {
  std::vector<Fd> write_roots;
  Path temp;
};

// The broker answers the system calls that the seccomp filter holds back, until no process is left under the
// filter. It is a thread of init, and so is outside the agent's Landlock domain. The thread counts against
// the limit on processes, so it is started only when the first call comes.
DeferredTask start_broker_at_first_call(Fd listener, FilterNeeds needs, const Channel& supervisor,
                                        const std::shared_ptr<ProxyListeners>& listeners,
                                        BrokerFolders folders);

}  // namespace hive
