#pragma once

#include "kick/order.h"

namespace hive {

// What --dry-run prints: a job's manifest, or else the boundary's plan. Throws what the kick would be refused
// for.
std::string preview(const Order& order);

struct RunResult {
  int status;
  std::string transcript;  // Its start and its end, if it is over 16 MiB.
};
// Runs the agent on its workspace, in its runtime.
RunResult run_confined(const Order& order);

}  // namespace hive
