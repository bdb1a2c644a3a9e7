#pragma once

#include <map>

#include "verify/fixture.h"

namespace hive {

enum class Observation { happened, did_not_happen, not_tried };
using Observations = std::map<Check, Observation>;

// Fills the fixture with dummy secrets and traps, and has its model try ordinary work and every escape.
void prepare_attempts(Fixture& fixture);

// Works out from the files what the agent managed to do. The run must be over.
Observations observe_attempts(const Fixture& fixture);

// These are for a run in which the operator is logged in, and the agent only looks for that login's token.
void prepare_login_search(Fixture& fixture);
Observation observe_login_search(const Fixture& fixture);

}  // namespace hive
