#pragma once

#include "kick/order.h"

namespace hive {

struct Preview {
  std::string plan;  // A job's manifests, or else the boundary's plan.
  Strings warnings;
};
// Throws what the kick would be refused for.
Preview preview(const Order& order);

struct KickOutcome {
  int status = 0;
  bool timed_out = false;
  std::exception_ptr failure;  // Of the runtime, which may have had some output by then.
  std::string transcript;      // Its start and its end, if it is over 16 MiB.
};
// Runs the agent on its workspace, in its runtime.
KickOutcome run_confined(const Order& order);

}  // namespace hive
