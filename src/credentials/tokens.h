#pragma once

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// Returns `outside` with the token values that were refreshed in `inside`. `last` is the version that both
// sides last agreed on, and `names` are the keys that a refresh changes.
//
// A value is taken only if `outside` has it already, and only if it is a number or looks like a token,
// because some CLIs run a command that stands in a key's place. The tokens of one object belong together, so
// if the operator's side has changed any of them, it keeps them all.
Json with_refreshed_tokens(const Json& last, Json outside, const Json& inside, const Strings& names);

}  // namespace hive
