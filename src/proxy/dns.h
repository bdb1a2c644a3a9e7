#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "net/host_rule.h"

namespace hive {

// Gives each name a local stand-in address. When a program connects to that address, we know which name it
// meant. Any thread may call it.
class StandIns {
 public:
  // Returns nothing for a new name once 20,000 names have an address.
  std::optional<Address> address_for(const std::string& name);
  std::optional<std::string> name_at(const Address& address);

 private:
  std::mutex mutex_;
  std::map<std::string, Address> addresses_;
  std::map<Address, std::string> names_;
};

// Returns the reply to a DNS query, or an empty string if the query is malformed. No query ever leaves the
// machine.
std::string answer_query(std::string_view query,
                         const std::function<std::optional<Address>(const std::string&)>& address_of);

}  // namespace hive
