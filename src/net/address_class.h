#pragma once

#include <vector>

#include "net/host_rule.h"

namespace hive {

enum class AddressClass {
  global,
  internal,   // These belong to private networks.
  sensitive,  // These are loopback, link-local and cloud metadata addresses, and those that name no host.
};
AddressClass classify(const Address& address);

// The proxy and the Kubernetes NetworkPolicy both work from these two lists. Each IPv4 range is also listed
// in its NAT64 and 6to4 forms. An address that is in both lists is sensitive.
const std::vector<AddressRange>& internal_ranges();
const std::vector<AddressRange>& sensitive_ranges();

// Whether allowing this range also allows the sensitive addresses in it. A wide range such as 0.0.0.0/0,
// which only happens to hold some, does not.
bool names_sensitive_addresses(const AddressRange& range);

// Returns the IPv4 address that a NAT64 or 6to4 address delivers to. Any other address is returned as it is.
Address unwrapped(const Address& address);

}  // namespace hive
