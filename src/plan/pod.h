#pragma once

#include "plan/plan.h"
#include "policy/agents.h"
#include "support/json.h"

namespace hive {

// What is created in a cluster, in this order, and what is to be said about it.
struct ClusterPlan {
  std::string name;  // Of each object, and the value of its `owner_label`.
  Json network_policy;
  Json workload;  // A Pod or a Job.
  Strings warnings;
};
inline constexpr const char* owner_label = "hive-launch/owner";
inline constexpr const char* launcher_in_pod = "/.hive/launch";

// These throw for a part of the policy that was asked for and that a Pod cannot hold.

// A Pod that waits for commands. With `has_claim`, its workspace and home lie on sandbox_claim().
ClusterPlan decide_pod(const std::string& name, const Policy& policy, bool has_claim);
Json sandbox_claim(const std::string& name, const Policy& policy, const ClusterSettings& cluster);

// The request's backend or command, on its workspace, as `account`.
ClusterPlan decide_job(const Request& request, Machine& machine, const JobSettings& job, Account account);

Json network_policy(const std::string& name, const NetworkPolicy& network);
// The rules that no NetworkPolicy can express.
Strings unenforceable_rules(const NetworkPolicy& network);

}  // namespace hive
