#pragma once

#include "plan/plan.h"
#include "policy/agents.h"
#include "support/json.h"

namespace hive {

// This holds the objects to create in a cluster, in order, and the warnings to print about them.
struct ClusterPlan {
  // Each object has this name, which is also the value of its `owner_label`.
  std::string name;
  Json network_policy;
  Json workload;  // A Pod or a Job.
  Strings warnings;
};
inline constexpr const char* owner_label = "hive-launch/owner";
inline constexpr const char* launcher_in_pod = "/.hive/launch";

// decide_pod() and decide_job() throw if the operator asked for a part of the policy that a Pod cannot hold.

// Plans a Pod that waits for commands. With `has_claim`, its workspace and home lie on sandbox_claim().
ClusterPlan decide_pod(const std::string& name, const Policy& policy, bool has_claim,
                       const StringMap& annotations = {});
Json sandbox_claim(const std::string& name, const Policy& policy, const ClusterSettings& cluster);

// Plans a Job that runs the request's backend or command on its workspace, as `account`.
ClusterPlan decide_job(const Request& request, Machine& machine, const JobSettings& job, Account account);

Json network_policy(const std::string& name, const NetworkPolicy& network);
// Returns a warning for the rules that no NetworkPolicy can express.
Strings unenforceable_rules(const NetworkPolicy& network);

}  // namespace hive
