#pragma once

#include <memory>

#include "boundary/init_setup.h"
#include "boundary/jail/filter.h"
#include "boundary/proxy_listeners.h"

namespace hive {

// The broker answers the system calls that the seccomp filter holds back, until no process is left under the
// filter. It is a thread of init, so it has no capabilities and is outside the agent's Landlock domain. The
// thread counts against the limit on processes, so it is started only when the first call comes. In the
// reduced tier it changes modes, owners and times, but only below the open `write_roots`.
DeferredTask start_broker_at_first_call(Fd listener, FilterNeeds needs, const Channel& supervisor,
                                        const std::shared_ptr<ProxyListeners>& listeners,
                                        std::vector<Fd> write_roots);

}  // namespace hive
