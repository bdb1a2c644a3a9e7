#pragma once

#include <vector>

#include "net/url.h"

// What the system knows about names and addresses. This is not in net/, because a static program cannot look
// up names.
namespace hive {

// Returns nothing if the name has no address. The caller must have judged the name, since a lookup alone can
// carry data out.
std::vector<Endpoint> resolve(const Destination& destination);

// Whether one of this machine's interfaces has the address. If they cannot be listed, the answer is yes.
bool is_own_address(const Address& address);

}  // namespace hive
