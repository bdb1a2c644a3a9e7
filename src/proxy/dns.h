#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "net/host_rule.h"

namespace hive {

// Gives each name a local address, by which a connection later says where it wants to go.
class StandIns {
 public:
  // None once there are too many.
  std::optional<Address> address_for(const std::string& name);
  std::optional<std::string> name_at(const Address& address);

 private:
  std::mutex mutex_;
  std::map<std::string, Address> addresses_;
  std::map<Address, std::string> names_;
};

// The reply to a DNS query, or nothing to one that makes no sense. No query ever leaves the machine.
std::string answer_query(std::string_view query,
                         const std::function<std::optional<Address>(const std::string&)>& address_of);

}  // namespace hive
