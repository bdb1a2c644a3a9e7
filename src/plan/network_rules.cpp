#include "plan/network_rules.h"

#include <algorithm>

namespace hive {
namespace {

const HostRule* find_rule(const HostRules& rules, const Destination& destination, bool any_port) {
  const auto address = Address::parse(destination.host);
  const auto found = std::ranges::find_if(rules, [&](const HostRule& rule) {
    const bool covers =
        address ? rule.covers(*address) || rule.covers(unwrapped(*address)) : rule.covers(destination.host);
    return covers && (any_port || rule.covers_port(destination.port));
  });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace

Denial Rules::forbidden(const Destination& destination) const {
  if (spec_.mode == NetworkMode::none) return "the network is off (--network none); use --network restricted";
  const HostRule* rule = find_rule(spec_.deny, destination, false);
  if (rule == nullptr) return std::nullopt;
  return text("it matches --deny {}; remove that rule", rule->spelling);
}

Rules::Verdict Rules::judge(const Destination& destination, ChosenBy chosen_by) const {
  if (Denial denial = forbidden(destination)) return {denial};
  const bool any_port = destination.port == 0;
  if (!spec_.only.empty() && find_rule(spec_.only, destination, any_port) == nullptr)
    return {"this sandbox was created with an allowOut that does not list it; create another"};
  if (chosen_by == ChosenBy::operator_setting) return {{}, Trust::operators_endpoint, destination.show()};
  if (chosen_by == ChosenBy::backend) return {{}, Trust::named, destination.show()};
  const HostRule* rule = find_rule(spec_.allow, destination, any_port);
  if (rule == nullptr && spec_.mode == NetworkMode::open) return {};
  if (rule == nullptr) rule = find_rule(registries_(), destination, any_port);
  if (rule != nullptr) return {{}, Trust::named, rule->spelling};
  return {text("the network is restricted and no rule allows it; add --allow {}", destination.host)};
}

Denial Rules::judge_address(const Destination& destination, const Endpoint& endpoint, Trust trust,
                            bool is_own) const {
  const Destination place{endpoint.address.show(), endpoint.port};
  if (Denial denial = forbidden(place)) return denial;
  const AddressClass kind = classify(endpoint.address);
  if (kind == AddressClass::sensitive) {
    const auto names_it = [&](const HostRule& rule) {
      return rule.covers(endpoint.address) && rule.covers_port(endpoint.port) &&
             names_sensitive_addresses(*rule.range);
    };
    const bool is_local_model = trust == Trust::operators_endpoint &&
                                (endpoint.address.is_loopback() || endpoint.address.is_unspecified());
    if (is_local_model || std::ranges::any_of(spec_.allow, names_it)) return std::nullopt;
    return text("its address is a loopback, link-local or metadata one; add --allow {}", place.show());
  }
  if (trust != Trust::open_network || (kind == AddressClass::global && !is_own) ||
      find_rule(spec_.allow, place, false) != nullptr) {
    return std::nullopt;
  }
  if (find_rule(registries_(), destination, false) != nullptr) return std::nullopt;
  return text("its address is private or this machine's, which --network open does not reach; add --allow {}",
              place.host);
}

}  // namespace hive
