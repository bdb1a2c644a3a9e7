#pragma once

#include "kick/request.h"
#include "run/result.h"
#include "support/interruption.h"
#include "support/reader.h"

namespace hive {

struct Preview {
  std::string plan;  // This holds a Job's manifests, or else the boundary's plan.
  Strings warnings;
  // This refuses a real kick, but not a dry run, which may be tried where the keys are not.
  std::optional<std::string> missing_credential;
};
// Starts nothing. Throws the error for which the kick would be refused.
Preview preview(const KickRequest& kick);

// Runs the agent in its runtime, and passes its output to `transcript`. The workspace must have been cloned.
// On a signal, this ends the agent and then throws Interrupted.
RunResult run_confined(const KickRequest& kick, const Interruption& interruption, const Sink& transcript);

}  // namespace hive
