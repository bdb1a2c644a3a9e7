#pragma once

#include "boundary/kubernetes/cluster.h"

namespace hive {

// A cluster may accept NetworkPolicies and ignore them. This starts two Pods with the policy's image, and
// sees whether one reaches the other with a policy that allows it, and then with one that allows nothing.
Answer probe_network_policies(const Cluster& cluster, Policy policy);

// This runs in those Pods. It listens, or it connects to the Pod at `address`.
int run_network_probe(const std::optional<std::string>& address);
inline constexpr const char* network_probe_command = "network-probe";

}  // namespace hive
