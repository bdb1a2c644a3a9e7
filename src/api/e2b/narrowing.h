#pragma once

#include "api/e2b/client_record.h"

namespace hive {

// Adds to a new sandbox's flags what its client asked of the network. Those flags can only take away. Throws
// if the client counts on a host that the operator's policy does not reach.
void narrow_network(Sandbox& sandbox, const ClientRecord& client);

}  // namespace hive
