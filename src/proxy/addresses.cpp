#include "proxy/addresses.h"

#include <ifaddrs.h>
#include <netdb.h>

#include <memory>

#include "support/text.h"

namespace hive {
namespace {

std::optional<Endpoint> endpoint_of(const sockaddr* address) {
  if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return std::nullopt;
  return Endpoint::from_sockaddr({reinterpret_cast<const char*>(address), address->sa_family == AF_INET
                                                                              ? sizeof(sockaddr_in)
                                                                              : sizeof(sockaddr_in6)});
}

}  // namespace

std::vector<Endpoint> resolve(const Destination& destination) {
  if (const auto address = Address::parse(destination.host)) return {{*address, destination.port}};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (::getaddrinfo(destination.host.c_str(), nullptr, &hints, &list) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, ::freeaddrinfo);
  std::vector<Endpoint> found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = endpoint_of(entry->ai_addr))
      append_unique(found, Endpoint{endpoint->address, destination.port});
  }
  return found;
}

bool is_own_address(const Address& address) {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return true;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (const auto endpoint = endpoint_of(entry->ifa_addr); endpoint && endpoint->address == address)
      return true;
  }
  return false;
}

}  // namespace hive
