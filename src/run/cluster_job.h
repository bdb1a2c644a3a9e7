#pragma once

#include "boundary/kubernetes/cluster.h"
#include "support/reader.h"

namespace hive {

// Runs the plan's Job once, passes on its log, and gives its exit status. Only one that ran and failed is
// left in the cluster, even if we are killed.
int run_job(const Cluster& cluster, const ClusterPlan& plan, std::optional<Duration> timeout,
            const Sink& log);

}  // namespace hive
