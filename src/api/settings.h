#pragma once

#include "net/host_rule.h"
#include "policy/config.h"

namespace hive {

// What the operator started the server with.
struct ServerSettings {
  // These are the policy's and the sandboxes' flags, which every sandbox that a client creates is given.
  Flags flags;
  std::string token;
  Port port = 0;
  // The API and the console answer to these names, besides localhost and addresses.
  Strings hostnames;
  // Sites are published below this name, which may end in a port.
  std::string site_domain;
  size_t max_sandboxes = 0;
};

}  // namespace hive
