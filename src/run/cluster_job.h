#pragma once

#include "boundary/kubernetes/cluster.h"
#include "run/result.h"
#include "support/interruption.h"
#include "support/reader.h"

namespace hive {

// Runs the plan's Job once and passes on its log. Only a Job that ran and failed is left in the cluster, even
// if this process is killed. On a signal, this waits until the Job's Pod is gone and then throws Interrupted.
RunResult run_job(const Cluster& cluster, const ClusterPlan& plan, std::optional<Duration> timeout,
                  const Interruption& interruption, const Sink& log);

}  // namespace hive
