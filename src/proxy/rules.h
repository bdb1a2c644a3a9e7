#pragma once

#include <functional>

#include "net/url.h"
#include "plan/proxy_spec.h"

namespace hive {

enum class AddressClass {
  global,
  internal,   // Private networks.
  sensitive,  // Loopback, link-local, cloud metadata, and what is no host at all.
};
AddressClass classify(const Address& address);

// Why something is denied, with the flag that would allow it. None if it is allowed.
using Denial = std::optional<std::string>;

// How a name came to be allowed, which decides the addresses that it may have.
enum class Trust { open_network, named, operators_endpoint };

// Pure: it neither looks up nor dials.
class Rules {
 public:
  // `registries` is slow, and is called only when nothing else allows a host.
  Rules(const ProxySpec& spec, std::function<const HostRules&()> registries)
      : spec_(spec), registries_(std::move(registries)) {}

  struct Verdict {
    Denial denial;
    Trust trust = Trust::open_network;
  };
  // Before any lookup. Port 0 asks whether some port is allowed.
  [[nodiscard]] Verdict judge(const Destination& destination) const;
  [[nodiscard]] Verdict judge_endpoint(const Destination& destination, bool is_operators_own) const;
  // For each address that the destination has. `is_own` if it is one of this machine's.
  [[nodiscard]] Denial judge_address(const Destination& destination, const Endpoint& endpoint, Trust trust,
                                     bool is_own) const;

 private:
  [[nodiscard]] Denial forbidden(const Destination& destination) const;

  const ProxySpec& spec_;
  std::function<const HostRules&()> registries_;
};

}  // namespace hive
