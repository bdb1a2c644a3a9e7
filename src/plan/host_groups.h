#pragma once

#include "plan/draft.h"

namespace hive {

// Returns the rules with each @GROUP replaced by its hosts. Throws if there is no such group.
HostRules expand_groups(const HostRules& rules, const std::vector<HostGroup>& groups);
// Returns the hosts that a restricted network reaches without being asked to.
HostRules default_hosts(const Common& common, const NetworkPolicy& network);

// Chooses the requests that may go to hosts which take anyone's uploads. The proxy's other reasons for a CA
// must be known by now. Returns true if the workspace or the operator has asked for one of them.
bool choose_downloads(Draft& draft, ProxySpec& proxy);
// Returns the rules of a group, for a run that is under way, and adds or removes the group's downloads and
// clients.
HostRules change_group(ProxySpec& spec, const HostRule& rule, bool allows);

}  // namespace hive
