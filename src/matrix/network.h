#pragma once

#include "matrix/credentials.h"

namespace hive {

struct PackageClient {
  Strings ask;
  std::string lines;
  Strings files;
  std::string key;
  std::string variable;
  // It is not asked while this group is denied.
  std::string group;
};

// These are the hosts that one ecosystem's installs contact. `--allow @NAME` and `--deny @NAME` name them.
struct HostGroup {
  std::string name;
  bool is_default = true;
  Strings hosts;
  // Anyone can upload to these hosts, so only these requests may go there. The proxy must end TLS to see
  // them.
  std::vector<Scope> downloads;
  // A workspace that has one of these files uses the ecosystem.
  Strings signs;
};

std::vector<PackageClient> parse_clients(const Node& list);
std::vector<HostGroup> parse_host_groups(const Node& map);

}  // namespace hive
