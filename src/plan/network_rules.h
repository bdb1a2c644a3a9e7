#pragma once

#include <functional>
#include <optional>
#include <string>

#include "net/address_class.h"
#include "net/url.h"
#include "plan/proxy_spec.h"

namespace hive {

// Says why something is denied, and names the flag that would allow it. It is unset if there is no objection.
using Denial = std::optional<std::string>;

// Who chose a destination. A model's endpoint comes from the plan, so it needs no rule that allows it.
enum class ChosenBy { agent, backend, operator_setting };

// How a name came to be allowed, which decides the addresses that it may have.
enum class Trust { open_network, named, operators_endpoint };

// Judges names and addresses. It does no I/O of its own, and `spec` must outlive it.
class Rules {
 public:
  // `registries` may be slow, so it is called only when nothing else allows a host.
  Rules(const ProxySpec& spec, std::function<const HostRules&()> registries)
      : spec_(spec), registries_(std::move(registries)) {}

  struct Verdict {
    Denial denial;
    Trust trust = Trust::open_network;
    std::string rule;  // This is the rule that allowed the destination, unless only the mode did.
  };
  // Judges a destination before its name is looked up. Port 0 asks whether any port is allowed.
  [[nodiscard]] Verdict judge(const Destination& destination, ChosenBy chosen_by = ChosenBy::agent) const;
  // Judges one address of a destination that passed judge(). `is_own` says that this machine has it.
  [[nodiscard]] Denial judge_address(const Destination& destination, const Endpoint& endpoint, Trust trust,
                                     bool is_own) const;

 private:
  [[nodiscard]] Denial forbidden(const Destination& destination) const;

  const ProxySpec& spec_;
  std::function<const HostRules&()> registries_;
};

}  // namespace hive
