#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"
#include "support/fd.h"

namespace hive {

// These carry a whole plan, secrets included, and keep every byte. Parsing throws if a field is missing,
// unknown, repeated or cut short.
std::string serialize_plan(const Plan& plan);
Plan parse_plan(std::string_view message);

// These carry a plan to the init inside a boundary. What plan_for_init() leaves out never reaches it. The
// message may have at most 64 MiB.
Fd serialize_for_init(const Plan& plan);
Plan parse_plan_for_init(const Fd& file);

}  // namespace hive
