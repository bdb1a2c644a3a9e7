#pragma once

#include "policy/load.h"

// These apply one source of choices to a policy. Lists add up, and other values replace what was there.

namespace hive {

void read_policy_section(const Config& config, const Node& section, Policy& policy);
void read_policy_choices(const Flags& flags, const Environment& env, const Path& home, const Path& current,
                         Policy& policy);

// The keys of a workspace's policy may stand by themselves, or under `policy`.
const Node& policy_section_in(const Node& node);

}  // namespace hive
